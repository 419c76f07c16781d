"""The suites: worlds generated from a purpose, a seed and a number."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from mobile_vla.core.episode import Side, Traits
from mobile_vla.core.errors import InputError, choose
from mobile_vla.sim import phrasing
from mobile_vla.sim.appearance import COLOURS, HELD_OUT_PAIRS, draw_colour, draw_look
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import Camera, draw_camera, draw_motors
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.layouts import Layout, detour_layout, objects_layout
from mobile_vla.sim.world import Goal, Thing, World

Purpose = Literal["recording", "correction", "evaluation"]
"""Each purpose has a random stream of its own, so no seed can make training and evaluation share a world."""

_WORLDS_PER_SEED = 10**7


@dataclass(frozen=True)
class Suite:
    name: str
    layout: Callable[[Sequence[Thing], Camera, int, Generator], Layout | None]
    sides: tuple[Side, ...] = ()
    """Each scene is asked once for each of these."""
    time_limit_s: float = 60.0
    kinds: tuple[str, ...] = tuple(KINDS)

    @staticmethod
    def named(name: str, kinds: str | Sequence[str] | None = None) -> "Suite":
        """`kinds`, a list or text with commas, narrows the suite to those kinds of object."""
        suite = choose("suite", name, SUITES)
        if kinds is None:
            return suite
        wanted = [kind.strip() for kind in kinds.split(",")] if isinstance(kinds, str) else kinds
        for kind in wanted:
            choose("kind of object", kind, KINDS)
        if len(set(wanted)) < 2:
            raise InputError("A suite needs at least two kinds of object, as in box,ball.")
        return replace(suite, kinds=tuple(kind for kind in KINDS if kind in wanted))

    def world(self, purpose: Purpose, seed: int, episode: int) -> World:
        scene, variant = divmod(episode, len(self.sides) or 1)
        rng = np.random.default_rng([zlib.crc32(f"{purpose}/{self.name}".encode()), scene, seed])
        held_out = purpose == "evaluation"
        camera, things = draw_camera(rng), _draw_things(self.kinds, held_out, rng)
        while (layout := self.layout(things, camera, scene, rng)) is None:
            pass
        if self.sides:
            goals = _goals_by_side(things, self.sides[variant:] + self.sides[:variant], held_out, rng)
        else:
            goals = _goals_by_thing(things, 1 + scene % 2, held_out, rng)
        return World(
            number=seed * _WORLDS_PER_SEED + scene,
            room=layout.room,
            look=draw_look(rng, held_out),
            camera=camera,
            motors=draw_motors(rng),
            start=layout.start,
            goals=goals,
            noise_seed=int(rng.integers(2**32)),
        )


SUITES = {
    "objects": Suite("objects", objects_layout),
    "detour": Suite("detour", detour_layout, sides=("left", "right")),
}


def _draw_things(kinds: Sequence[str], held_out: bool, rng: Generator) -> list[Thing]:
    """The target, a thing of its colour, a thing of its kind, and one to three more. No two are alike."""
    pairs = [(colour, kind) for colour in COLOURS for kind in kinds]
    pairs = [pair for pair in pairs if held_out or pair not in HELD_OUT_PAIRS]
    while True:
        (colour, kind), *rest = (pairs[index] for index in rng.permutation(len(pairs)))
        look_alikes = [pair for pair in rest if pair[0] == colour][:1] + [pair for pair in rest if pair[1] == kind][:1]
        if len(look_alikes) == 2:
            others = [pair for pair in rest if pair not in look_alikes]
            extra = [others[index] for index in rng.permutation(len(others))[: rng.integers(1, 4)]]
            return [make_thing(pair[0], pair[1], rng) for pair in ((colour, kind), *look_alikes, *extra)]


def make_thing(colour: str, kind: str, rng: Generator) -> Thing:
    shape = KINDS[kind](rng)
    footprint = Footprint(0.0, 0.0, 0.0, shape.half_x, shape.half_y, shape.radius)
    return Thing(colour, kind, draw_colour(colour, rng), shape.parts, footprint)


def _goal(target: int, named: Traits, side: Side | None, held_out: bool, rng: Generator) -> Goal:
    book = phrasing.EVALUATION if held_out else phrasing.TRAINING
    return Goal(target, phrasing.phrase(book, rng, named, side), named, side)


def _goals_by_side(things: Sequence[Thing], sides: Sequence[Side], held_out: bool, rng: Generator) -> tuple[Goal, ...]:
    # One seed for all the sides, so that their sentences differ in that word alone.
    seed = rng.integers(2**32)
    return tuple(_goal(0, things[0].traits, side, held_out, np.random.default_rng(seed)) for side in sides)


def _goals_by_thing(things: Sequence[Thing], wrong: int, held_out: bool, rng: Generator) -> tuple[Goal, ...]:
    goals = []
    for index in dict.fromkeys((0, wrong, *range(len(things)))):
        thing, others = things[index], [other for other in things if other is not things[index]]
        names = [thing.traits]
        if index != wrong and all(other.kind != thing.kind for other in others):
            names.append(Traits(kind=thing.kind))
        if index != wrong and all(other.colour != thing.colour for other in others):
            names.append(Traits(colour=thing.colour))
        goals.append(_goal(index, names[rng.integers(len(names))], None, held_out, rng))
    return tuple(goals)
