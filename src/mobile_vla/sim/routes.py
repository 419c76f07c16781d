"""The task of `routes`: a way through a house, told by its turns and landmarks, to a thing that every room has."""

import math
from collections.abc import Callable, Iterator, Sequence

from numpy.random import Generator

from mobile_vla.core.episode import Traits
from mobile_vla.core.motion import Pose, wrap_angle
from mobile_vla.core.routes import BESIDE_M, Direction
from mobile_vla.sim.houses import Doorway, House, draw_house
from mobile_vla.sim.language.route_phrasing import Clues, RouteBook, phrase_route
from mobile_vla.sim.layouts import Layout
from mobile_vla.sim.paths import DistanceField
from mobile_vla.sim.world import Goal, Thing

ROUTE_M = (5.0, 15.0)
"""Walkable, from the start to the target's footprint."""
_MOST_DOORWAYS = 3
_AHEAD_RAD, _BEHIND_RAD, _APART_RAD = math.radians(30), math.radians(150), math.radians(35)
_FARTHEST_AHEAD_RAD = math.radians(45)
_NEARER_BY_M = 1.0
_START_CLEARANCE_M = 0.6


def draw_route(
    furniture: Callable[[], Sequence[Thing]], book: RouteBook, rng: Generator
) -> tuple[Layout, tuple[Goal, ...]] | None:
    """The first of each room's `furniture` is alike in all. The goals are that thing in different rooms."""
    if (house := draw_house(furniture, rng)) is None:
        return None
    area = int(rng.integers(len(house.areas)))
    spot, (across, along) = house.areas[area], rng.uniform(-1, 1, 2)
    start = Pose(
        spot.x + across * (spot.half_x - _START_CLEARANCE_M),
        spot.y + along * (spot.half_y - _START_CLEARANCE_M),
        rng.uniform(-math.pi, math.pi),
    )
    if house.room.clearance(start.x, start.y) < _START_CLEARANCE_M:
        return None
    goals, fitting = [], []
    for end, way in house.ways_from(area):
        exits, target = list(_exits(house, area, start, way)), house.things_in(end)[0]
        length_m = DistanceField(house.room, target).distance(start.x, start.y)
        if len(exits) == len(way) <= _MOST_DOORWAYS and math.isfinite(length_m):
            told, index = phrase_route(book, rng, exits, target.traits), house.room.things.index(target)
            goals.append(Goal(index, told.instruction, target.traits, None, house.areas[end], told.last_clause))
            fitting += goals[-1:] * (ROUTE_M[0] <= length_m <= ROUTE_M[1])
    if not fitting or len(goals) < 2:
        return None
    goal = fitting[rng.integers(len(fitting))]
    others = [goals[index] for index in rng.permutation(len(goals)) if goals[index] is not goal]
    return Layout(house.room, start), (goal, *others)


def _exits(house: House, area: int, pose: Pose, way: Sequence[Doorway]) -> Iterator[Clues]:
    """What tells each doorway of the way from the room's others. It ends early at one that nothing does."""
    came_by = None
    for doorway in way:
        others = [each for each in house.doorways_of(area) if each is not doorway and each is not came_by]
        direction = _direction(pose, doorway.leaving(area), [each.leaving(area) for each in others], bool(came_by))
        told = Clues(direction, _landmark(house, area, doorway), only=not others)
        if not (told.direction or told.landmark or told.only):
            return
        yield told
        area, pose, came_by = doorway.beyond(area), doorway.leaving(area), doorway


def _direction(pose: Pose, way_out: Pose, others: Sequence[Pose], entering: bool) -> Direction | None:
    """Whoever enters a room also names a doorway by its wall. No other may fit the name in either sense."""

    def names(doorway: Pose) -> list[Direction]:
        bearing = pose.bearing_to(doorway.x, doorway.y)
        side: Direction = "left" if bearing > 0 else "right"
        seen: Direction = "ahead" if abs(bearing) <= _AHEAD_RAD else side if abs(bearing) < _BEHIND_RAD else "behind"
        opposite = abs(wrap_angle(doorway.yaw - pose.yaw)) < _AHEAD_RAD
        return ["ahead" if opposite else side, seen] if entering else [seen]

    name, own = names(way_out)[0], pose.bearing_to(way_out.x, way_out.y)
    confusable = any(
        name in names(each) or abs(wrap_angle(pose.bearing_to(each.x, each.y) - own)) < _APART_RAD for each in others
    )
    return None if confusable or (name == "ahead" and abs(own) > _FARTHEST_AHEAD_RAD) else name


def _landmark(house: House, area: int, doorway: Doorway) -> Traits | None:
    def away(thing: Thing, place: Doorway) -> float:
        return float(thing.footprint.distance(place.x, place.y))

    others = [each for each in house.doorways_of(area) if each is not doorway]
    for thing in sorted(house.things_in(area)[1:], key=lambda each: away(each, doorway)):
        own = away(thing, doorway)
        if own < BESIDE_M and all(away(thing, each) > own + _NEARER_BY_M for each in others):
            return thing.traits
    return None
