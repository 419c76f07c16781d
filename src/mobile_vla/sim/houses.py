"""Houses of three to five rooms. The doorways join them as a tree, so there is one way between any two."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import minimum_spanning_tree

from mobile_vla.core.motion import Pose
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.world import Room, Thing

_ROWS = ((3,), (1, 2), (2, 2), (1, 3), (2, 3))
"""How many rooms each row has."""
_ROOM_M, _DOORWAY_M = (3.3, 4.2), (1.0, 1.3)
_HALF_WALL_M, _JAMB_M = 0.05, 0.4
_FROM_WALL_M, _FROM_DOORWAY_M, _BETWEEN_M, _FROM_CENTRE_M = 0.15, 1.0, 0.8, 0.6
_TRIES = 60


@dataclass(frozen=True)
class Doorway:
    areas: tuple[int, int]
    x: float
    y: float
    yaw: float
    """Through it, from the first of `areas` to the second."""
    width: float

    def beyond(self, area: int) -> int:
        return sum(self.areas) - area

    def leaving(self, area: int) -> Pose:
        return Pose(self.x, self.y, self.yaw if area == self.areas[0] else self.yaw - math.pi)


@dataclass(frozen=True)
class House:
    room: Room
    """The whole floor, with its inner walls and all its things."""
    areas: tuple[Footprint, ...]
    doorways: tuple[Doorway, ...]

    def doorways_of(self, area: int) -> list[Doorway]:
        return [doorway for doorway in self.doorways if area in doorway.areas]

    def things_in(self, area: int) -> list[Thing]:
        return [each for each in self.room.things if self.areas[area].distance(each.footprint.x, each.footprint.y) <= 0]

    def ways_from(self, area: int, came_by: Doorway | None = None) -> Iterator[tuple[int, list[Doorway]]]:
        """Every other area, with the doorways on the way to it."""
        for doorway in self.doorways_of(area):
            if doorway is not came_by:
                yield doorway.beyond(area), [doorway]
                yield from ((end, [doorway, *rest]) for end, rest in self.ways_from(doorway.beyond(area), doorway))


def draw_house(furniture: Callable[[], Sequence[Thing]], rng: Generator) -> House | None:
    """`furniture` is asked once for each room. None if that did not fit."""
    areas, half_x, half_y, lines = _draw_plan(rng)
    possible = [each for pair in combinations(range(len(areas)), 2) if (each := _draw_doorway(areas, pair, rng))]
    costs = np.zeros((len(areas),) * 2)
    for doorway in possible:
        costs[doorway.areas] = 1 + rng.random()
    tree = minimum_spanning_tree(costs).toarray()
    doorways = tuple(doorway for doorway in possible if tree[doorway.areas])
    if len(doorways) < len(areas) - 1:
        return None
    things: list[Thing] = []
    for area in areas:
        for thing in furniture():
            if (placed := _place(thing, area, doorways, things, rng)) is None:
                return None
            things.append(placed)
    walls = tuple(piece for line in lines for piece in _pierced(line, doorways))
    return House(Room(half_x, half_y, tuple(things), walls=walls), tuple(areas), doorways)


def _draw_plan(rng: Generator) -> tuple[list[Footprint], float, float, list[Footprint]]:
    """The rooms, the floor's half-sizes, and the unbroken inner walls, each of which runs along its own y axis."""
    rows = _ROWS[rng.integers(len(_ROWS))][:: rng.choice([-1, 1])]
    half_x, depths = max(rows) * rng.uniform(*_ROOM_M) / 2, rng.uniform(*_ROOM_M, len(rows))
    edges = (np.append(0, depths.cumsum()) - depths.sum() / 2).tolist()
    areas, lines = [], [Footprint(0, y, math.pi / 2, _HALF_WALL_M, half_x) for y in edges[1:-1]]
    for count, (low, high) in zip(rows, pairwise(edges), strict=True):
        cuts = (np.linspace(-half_x, half_x, count + 1)[1:-1] + rng.uniform(-0.2, 0.2, count - 1)).tolist()
        y, half = (low + high) / 2, (high - low) / 2
        areas += [Footprint((a + b) / 2, y, 0, (b - a) / 2, half) for a, b in pairwise([-half_x, *cuts, half_x])]
        lines += [Footprint(x, y, 0, _HALF_WALL_M, half) for x in cuts]
    return areas, half_x, edges[-1], lines


def _draw_doorway(areas: Sequence[Footprint], pair: tuple[int, int], rng: Generator) -> Doorway | None:
    """Somewhere in the wall that the two share, if that is long enough."""
    centres, halves = np.array([[(areas[i].x, areas[i].y), (areas[i].half_x, areas[i].half_y)] for i in pair]).swapaxes(
        0, 1
    )
    low, high, width = (centres - halves).max(axis=0), (centres + halves).min(axis=0), rng.uniform(*_DOORWAY_M)
    along, margin = int((high - low).argmax()), width / 2 + _JAMB_M
    if (high - low).min() < -1e-6 or (high - low)[along] < 2 * margin:
        return None
    low[along] = rng.uniform(low[along] + margin, high[along] - margin)
    return Doorway(pair, float(low[0]), float(low[1]), 0.0 if along else math.pi / 2, width)


def _pierced(line: Footprint, doorways: Sequence[Doorway]) -> Iterator[Footprint]:
    ends = [-line.half_y, line.half_y]
    for doorway in doorways:
        if doorway.yaw == line.yaw and line.distance(doorway.x, doorway.y) <= 0:
            middle = float(line.local(doorway.x, doorway.y)[1])
            ends += [middle - doorway.width / 2, middle + doorway.width / 2]
    for first, last in np.sort(ends).reshape(-1, 2).tolist():
        x, y = line.x - math.sin(line.yaw) * (first + last) / 2, line.y + math.cos(line.yaw) * (first + last) / 2
        yield replace(line, x=x, y=y, half_y=(last - first) / 2)


def _place(
    thing: Thing, area: Footprint, doorways: Sequence[Doorway], others: Sequence[Thing], rng: Generator
) -> Thing | None:
    """Clear of the doorways and of the room's middle, as furniture stands."""
    reach = thing.footprint.reach
    room_for_it = np.array([area.half_x, area.half_y]) - reach - _FROM_WALL_M - _HALF_WALL_M
    for _ in range(_TRIES):
        x, y = ((area.x, area.y) + rng.uniform(-1, 1, 2) * room_for_it).tolist()
        gaps = [math.hypot(x - area.x, y - area.y) - _FROM_CENTRE_M]
        gaps += [math.hypot(x - each.x, y - each.y) - _FROM_DOORWAY_M for each in doorways]
        gaps += [float(each.footprint.distance(x, y)) - _BETWEEN_M for each in others]
        if min(gaps) >= reach:
            return replace(thing, footprint=replace(thing.footprint, x=x, y=y, yaw=rng.uniform(-math.pi, math.pi)))
    return None
