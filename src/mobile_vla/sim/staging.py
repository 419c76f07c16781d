"""A world that holds what a user's sentence names. This only sets the scene: the policy reads the sentence itself."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from mobile_vla.core.episode import Side, Traits
from mobile_vla.core.errors import InputError
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.language.korean import english_names
from mobile_vla.sim.language.phrasing import OTHER_NAMES
from mobile_vla.sim.novel_kinds import NOVEL_KINDS
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.scenes.staging import goal_in_scene
from mobile_vla.sim.suites import SIDES, Suite
from mobile_vla.sim.world import Goal, World

_FOLLOWING = re.compile(r"\b(follow|chase)\b|따라", re.IGNORECASE)


def _first_mention(sentence: str, names: Iterable[str]) -> str | None:
    found = re.search(rf"\b({'|'.join(names)})\b", sentence, re.IGNORECASE)
    return found and found[1].lower()


def _named(instruction: str) -> tuple[Traits, Side | None]:
    instruction = f"{instruction} {english_names(instruction)}"
    nouns = {name: kind for kind in KINDS | NOVEL_KINDS for name in (kind, *OTHER_NAMES.get(kind, ()))}
    if len({nouns[name.lower()] for name in re.findall(rf"\b({'|'.join(nouns)})\b", instruction, re.IGNORECASE)}) > 1:
        return Traits(), None  # Which of them is the goal, only a reader could tell.
    traits = Traits(
        colour=_first_mention(instruction, COLOURS), kind=nouns.get(_first_mention(instruction, nouns) or "")
    )
    return traits, next((each for each in SIDES if each == _first_mention(instruction, SIDES)), None)


def names_a_colour(instruction: str) -> bool:
    """One of those that the simple shapes have."""
    return _first_mention(f"{instruction} {english_names(instruction)}", COLOURS) is not None


def goal_in(world: World, instruction: str) -> Goal | None:
    """What the instruction means in a world, if it names exactly one thing there, or in a scene of meshes one name."""
    if isinstance(world.room, MeshRoom):
        return goal_in_scene(world.room.source, instruction)
    named, side = _named(instruction)
    fitting = [index for index, thing in enumerate(world.room.things) if all(named.shared_by(thing.traits))]
    return Goal(fitting[0], instruction, named, side) if len(fitting) == 1 and named != Traits() else None


def asked_in(world: World, instruction: str) -> World | None:
    """The world with the instruction as its goal, if that is one of its own or names exactly one thing."""
    goal = next((each for each in world.goals if each.instruction == instruction), goal_in(world, instruction))
    return replace(world, goals=(goal,)) if goal else None


def stage(instruction: str, seed: int = 0, kinds: str | None = None) -> World | None:
    """An unseen world whose goal is the instruction, or None if that does not name one thing that we know.

    A sentence with a colour, a kind, and "left" or "right" gets a detour, and with "follow" a target that wanders.
    """
    named, side = _named(instruction)
    in_full = bool(named.colour and named.kind)
    if in_full and named.kind in KINDS and _FOLLOWING.search(instruction):
        suite = Suite.named("follow", kinds)
    else:
        suite = Suite.named(
            "novel" if named.kind in NOVEL_KINDS else "detour" if side and in_full else "objects", kinds
        )
    if named.kind and named.kind not in suite.kinds:
        raise InputError(f"There is no {named.kind} among the kinds asked for: {', '.join(suite.kinds)}.")
    if not (named.colour or named.kind):
        return None
    worlds = (suite.world("evaluation", seed, episode) for episode in count())
    # The suite's own target is placed with most care, but only a full name tells it from its look-alikes.
    return next(
        replace(world, goals=(goal,))
        for world in worlds
        if (goal := goal_in(world, instruction)) and (goal.target == 0 or not in_full)
    )
