"""A world that holds what a user's sentence names. This only sets the scene: the policy reads the sentence itself."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from mobile_vla.core.episode import Side, Traits
from mobile_vla.core.errors import InputError
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.phrasing import OTHER_NAMES
from mobile_vla.sim.suites import Suite
from mobile_vla.sim.world import Goal, World

_SIDES: tuple[Side, ...] = ("left", "right")


def _first_mention(sentence: str, names: Iterable[str]) -> str | None:
    found = re.search(rf"\b({'|'.join(names)})\b", sentence, re.IGNORECASE)
    return found and found[1].lower()


def stage(instruction: str, seed: int = 0, kinds: str | None = None) -> World | None:
    """An unseen world whose goal is the instruction, or None if that names no colour or kind that we know.

    A sentence with "left" or "right" gets a detour.
    """
    nouns = {name: kind for kind in KINDS for name in (kind, *OTHER_NAMES.get(kind, ()))}
    named = Traits(
        colour=_first_mention(instruction, COLOURS), kind=nouns.get(_first_mention(instruction, nouns) or "")
    )
    side = next((each for each in _SIDES if each == _first_mention(instruction, _SIDES)), None)
    suite = Suite.named("detour" if side else "objects", kinds)
    if named.kind and named.kind not in suite.kinds:
        raise InputError(f"There is no {named.kind} among the kinds asked for: {', '.join(suite.kinds)}.")
    if not (named.colour or named.kind):
        return None
    for episode in count():
        world = suite.world("evaluation", seed, episode)
        fits = [all(named.shared_by(each.traits)) for each in world.room.things]
        # The suite's own target is placed with care, but only a full name tells it from its look-alikes.
        if fits[0] if side or (named.colour and named.kind) else sum(fits) == 1:
            return replace(world, goals=(Goal(fits.index(True), instruction, named, side),))
    raise AssertionError
