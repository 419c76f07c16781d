"""The suites: worlds generated from a purpose, a seed and a number."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol, TypeVar, get_args

import numpy as np
from numpy.random import Generator

from mobile_vla.core.episode import Origin, Side, Traits
from mobile_vla.core.errors import InputError, choose
from mobile_vla.sim.appearance import COLOURS, HELD_OUT_PAIRS, draw_colour, draw_look
from mobile_vla.sim.awkward_kinds import AWKWARD_KINDS
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardships import LOOKS
from mobile_vla.sim.hardware import Camera, draw_camera, draw_motors
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.language import korean, phrasing, route_phrasing
from mobile_vla.sim.layouts import Layout, detour_layout, follow_layout, objects_layout
from mobile_vla.sim.novel_kinds import NOVEL_KINDS
from mobile_vla.sim.routes import draw_route
from mobile_vla.sim.wandering import WANDER_S
from mobile_vla.sim.world import Goal, Thing, World

Purpose = Literal["recording", "correction", "evaluation"]
"""Each purpose has a random stream of its own, so no seed can make training and evaluation share a world."""

T = TypeVar("T")

_WORLDS_PER_SEED = 10**7
SIDES: tuple[Side, ...] = get_args(Side)


class Worlds(Protocol):
    """A `Suite` of simple shapes, or a `SceneSuite` of meshes."""

    @property
    def name(self) -> str: ...

    @property
    def time_limit_s(self) -> float: ...

    @property
    def kinds(self) -> tuple[str, ...]: ...

    @property
    def language(self) -> str: ...

    @property
    def look(self) -> str | None: ...

    def world(self, purpose: Purpose, seed: int, episode: int) -> World: ...


@dataclass(frozen=True)
class _Draw:
    """What a task is drawn from."""

    kinds: Sequence[str]
    camera: Camera
    scene: int
    asking: int
    held_out: bool
    rng: Generator


@dataclass(frozen=True)
class Suite:
    name: str
    task: Callable[["_Draw"], tuple[Layout, tuple[Goal, ...]]]
    askings: int = 1
    """So many episodes in a row share a scene."""
    time_limit_s: float = 60.0
    kinds: tuple[str, ...] = tuple(KINDS)
    languages: tuple[str, ...] = ("en", "ko")
    language: str = "en"
    look: str | None = None
    """One of LOOKS, in place of random ones."""

    @staticmethod
    def named(
        name: str, kinds: str | Sequence[str] | None = None, language: str = "en", look: str | None = None
    ) -> "Suite":
        """`kinds`, a list or text with commas, narrows the suite to those kinds of object."""
        suite = replace(choose("suite", name, SUITES), language=language, look=look)
        choose(f"language of {name}", language, dict.fromkeys(suite.languages))
        if look is not None:
            choose("look", look, LOOKS)
        if kinds is None:
            return suite
        wanted = [kind.strip() for kind in kinds.split(",")] if isinstance(kinds, str) else kinds
        for kind in wanted:
            choose("kind of object", kind, dict.fromkeys(suite.kinds))
        if len(set(wanted)) < 2:
            raise InputError("A suite needs at least two kinds of object, as in box,ball.")
        return replace(suite, kinds=tuple(kind for kind in suite.kinds if kind in wanted))

    @staticmethod
    def of(origin: Origin) -> "Suite":
        return Suite.named(origin.suite, origin.kinds, origin.language, origin.look)

    def world(self, purpose: Purpose, seed: int, episode: int) -> World:
        scene, asking = divmod(episode, self.askings)
        rng = np.random.default_rng([zlib.crc32(f"{purpose}/{self.name}".encode()), scene, seed])
        held_out = purpose == "evaluation"
        camera = draw_camera(rng)
        layout, goals = self.task(_Draw(self.kinds, camera, scene, asking, held_out, rng))
        if self.language == "ko":
            goals = tuple(_in_korean(goal, layout, held_out, np.random.default_rng([seed, scene])) for goal in goals)
        world = World(
            number=seed * _WORLDS_PER_SEED + scene,
            room=layout.room,
            look=draw_look(rng, held_out),
            camera=camera,
            motors=draw_motors(rng),
            start=layout.start,
            goals=goals,
            noise_seed=int(rng.integers(2**32)),
            wander=layout.wander,
        )
        return LOOKS[self.look](world) if self.look else world


def _in_korean(goal: Goal, layout: Layout, held_out: bool, rng: Generator) -> Goal:
    """From a stream of its own, so that both languages have the same worlds."""
    book = korean.EVALUATION if held_out else korean.TRAINING
    return replace(goal, instruction=korean.phrase(book, rng, goal.named, goal.side, bool(layout.wander)))


def _first(attempt: Callable[[], T | None]) -> T:
    while (drawn := attempt()) is None:
        pass
    return drawn


def _objects(draw: _Draw) -> tuple[Layout, tuple[Goal, ...]]:
    things = _draw_things(draw.kinds, draw.held_out, draw.rng)
    layout = _first(lambda: objects_layout(things, draw.camera, draw.scene, draw.rng))
    return layout, _goals_by_thing(things, 1 + draw.scene % 2, draw.held_out, draw.rng)


def _absent(draw: _Draw) -> tuple[Layout, tuple[Goal, ...]]:
    """The target is taken away, and both its look-alikes stay."""
    layout, goals = _objects(draw)
    room = replace(layout.room, things=layout.room.things[1:])
    return replace(layout, room=room), tuple(replace(x, target=x.target - 1 if x.target else None) for x in goals)


def _follow(draw: _Draw) -> tuple[Layout, tuple[Goal, ...]]:
    things, book = _draw_things(draw.kinds, draw.held_out, draw.rng), _book(draw.held_out)
    layout = _first(lambda: follow_layout(things, draw.camera, draw.rng))
    # A third of training's goals stand still and a third halt, or a policy would never learn to wait behind one.
    if layout.wander and not draw.held_out and draw.scene % 3 == 1:
        layout = replace(layout, wander=layout.wander.halted(draw.rng.uniform(8, 20)))
    order = (0, 1 + draw.scene % 2)[:: 1 if draw.held_out or draw.scene % 3 else -1]
    asked = ((index, things[index].traits) for index in order)
    return layout, tuple(Goal(n, phrasing.phrase(book, draw.rng, named, None, True), named) for n, named in asked)


def _detour(draw: _Draw) -> tuple[Layout, tuple[Goal, ...]]:
    things = _draw_things(draw.kinds, draw.held_out, draw.rng)
    layout = _first(lambda: detour_layout(things, draw.rng))
    return layout, _goals_by_side(things, SIDES[draw.asking :] + SIDES[: draw.asking], draw.held_out, draw.rng)


def _routes(draw: _Draw) -> tuple[Layout, tuple[Goal, ...]]:
    pairs, rng = pairs_of(draw.kinds, draw.held_out), draw.rng
    target = pairs.pop(rng.integers(len(pairs)))

    def furniture() -> list[Thing]:
        landmarks = (pairs[index] for index in rng.permutation(len(pairs))[:2])
        return [make_thing(colour, kind, rng) for colour, kind in (target, *landmarks)]

    book = route_phrasing.EVALUATION if draw.held_out else route_phrasing.TRAINING
    return _first(lambda: draw_route(furniture, book, rng))


SUITES = {
    "objects": Suite("objects", _objects),
    "detour": Suite("detour", _detour, askings=len(SIDES)),
    "routes": Suite("routes", _routes, time_limit_s=120.0, languages=("en",)),
    "follow": Suite("follow", _follow, time_limit_s=WANDER_S),
    "awkward": Suite("awkward", _objects, kinds=tuple(AWKWARD_KINDS), languages=("en",)),
    "novel": Suite("novel", _objects, kinds=tuple(NOVEL_KINDS), languages=("en",)),
    "absent": Suite("absent", _absent, kinds=tuple(NOVEL_KINDS), languages=("en",)),
}


def pairs_of(kinds: Sequence[str], held_out: bool) -> list[tuple[str, str]]:
    pairs = [(colour, kind) for colour in COLOURS for kind in kinds]
    return [pair for pair in pairs if held_out or pair not in HELD_OUT_PAIRS]


def _draw_things(kinds: Sequence[str], held_out: bool, rng: Generator) -> list[Thing]:
    """The target, a thing of its colour, a thing of its kind, and one to three more. No two are alike."""
    pairs = pairs_of(kinds, held_out)
    while True:
        (colour, kind), *rest = (pairs[index] for index in rng.permutation(len(pairs)))
        look_alikes = [pair for pair in rest if pair[0] == colour][:1] + [pair for pair in rest if pair[1] == kind][:1]
        if len(look_alikes) == 2:
            others = [pair for pair in rest if pair not in look_alikes]
            extra = [others[index] for index in rng.permutation(len(others))[: rng.integers(1, 4)]]
            return [make_thing(pair[0], pair[1], rng) for pair in ((colour, kind), *look_alikes, *extra)]


def make_thing(colour: str, kind: str, rng: Generator) -> Thing:
    shape = (KINDS | AWKWARD_KINDS | NOVEL_KINDS)[kind](rng)
    footprint = Footprint(0.0, 0.0, 0.0, shape.half_x, shape.half_y, shape.radius)
    return Thing(colour, kind, draw_colour(colour, rng), shape.parts, footprint)


def _book(held_out: bool) -> phrasing.Phrasebook:
    return phrasing.EVALUATION if held_out else phrasing.TRAINING


def _goal(target: int, named: Traits, side: Side | None, held_out: bool, rng: Generator) -> Goal:
    return Goal(target, phrasing.phrase(_book(held_out), rng, named, side), named, side)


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
