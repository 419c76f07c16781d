"""Where things stand in each suite. The first thing is the target, and the next two are its look-alikes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mobile_vla.core.motion import Pose, wrap_angle
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import Camera
from mobile_vla.sim.wandering import FOLLOWING_RADIUS, Wander, draw_wander
from mobile_vla.sim.world import Barrier, Room, Thing

TARGET_DISTANCE = (2.0, 4.0)
"""From the start to the target's footprint, in `objects`."""
_GAP = 0.8
"""The least room between two things, and around the start."""
_WALL_GAP = 0.15
_PASSING_GAP = (0.3, 1.5)
"""Between a wandering target and each other thing, where they are nearest."""
_STANDING_SHARE = 0.65
"""A robot that stands anywhere is near a wandering target for no more of the time, so it must follow."""
_TRIES = 40


@dataclass(frozen=True)
class Layout:
    room: Room
    start: Pose
    wander: Wander | None = None


def _moved(thing: Thing, x: float, y: float, rng: Generator) -> Thing:
    return replace(thing, footprint=replace(thing.footprint, x=x, y=y, yaw=rng.uniform(-math.pi, math.pi)))


def _fits(room: Room, spot: Footprint) -> bool:
    solids = [solid.footprint for solid in (*room.things, room.barrier) if solid]
    inside = min(room.half_x - abs(spot.x), room.half_y - abs(spot.y)) >= spot.reach + _WALL_GAP
    return inside and all(other.distance(spot.x, spot.y) >= spot.reach + _GAP for other in solids)


def _scatter(room: Room, things: Sequence[Thing], rng: Generator, allowed: Callable[[Footprint], bool]) -> Room | None:
    for thing in things:
        for _ in range(_TRIES):
            placed = _moved(thing, rng.uniform(-1, 1) * room.half_x, rng.uniform(-1, 1) * room.half_y, rng)
            if allowed(placed.footprint) and _fits(room, placed.footprint):
                room = replace(room, things=(*room.things, placed))
                break
        else:
            return None
    return room


def objects_layout(things: Sequence[Thing], camera: Camera, scene: int, rng: Generator) -> Layout | None:
    """Things anywhere. The line to the target's centre is clear, so a robot that turns round will see it."""
    empty = Room(rng.uniform(2.2, 3.3), rng.uniform(2.2, 3.3))
    x, y = rng.uniform(-1, 1) * (empty.half_x - 0.6), rng.uniform(-1, 1) * (empty.half_y - 0.6)
    near, far = TARGET_DISTANCE
    with_target = _scatter(empty, things[:1], rng, lambda spot: bool(near <= spot.distance(x, y) <= far))
    if with_target is None:
        return None
    target = with_target.things[0].footprint
    sight_line = np.linspace(x, target.x, 40), np.linspace(y, target.y, 40)
    room = _scatter(
        with_target,
        things[1:],
        rng,
        lambda spot: bool(spot.distance(x, y) >= _GAP and spot.distance(*sight_line).min() > 0.05),
    )
    if room is None:
        return None
    half_fov = camera.horizontal_fov / 2
    if scene % 3 == 0:
        # A pitched camera sees wider than its field of view at the picture's top or bottom corners.
        corner = math.cos(camera.pitch) - math.tan(camera.vertical_fov / 2) * abs(math.sin(camera.pitch))
        hidden_from = math.atan2(math.tan(half_fov), corner) + math.asin(target.reach / near)
        bearing = rng.choice([-1, 1]) * rng.uniform(hidden_from, math.pi)
    else:
        bearing = rng.uniform(-0.85, 0.85) * half_fov
    return Layout(room, Pose(x, y, wrap_angle(math.atan2(target.y - y, target.x - x) - bearing)))


def follow_layout(things: Sequence[Thing], camera: Camera, rng: Generator) -> Layout | None:
    """The target starts in view, going roughly away. The others stand along its way, and leave room to pass."""
    empty, reach = Room(rng.uniform(4.2, 5.2), rng.uniform(4.2, 5.2)), things[0].footprint.reach
    wander = draw_wander(empty.half_x - reach - _GAP, empty.half_y - reach - _GAP, rng)
    if wander is None or wander.share_near_one_place(FOLLOWING_RADIUS + reach) > _STANDING_SHARE:
        return None
    first, second = wander.places[:2]
    towards = float(np.angle(second - first)) + rng.uniform(-1, 1)
    start = first - (reach + rng.uniform(1.0, 1.5)) * np.exp(1j * towards)
    if empty.clearance(start.real, start.imag) < 0.5:
        return None

    def by_the_way(spot: Footprint) -> bool:
        gap = spot.distance(wander.places.real, wander.places.imag).min() - reach
        return bool(_PASSING_GAP[0] < gap < _PASSING_GAP[1] and spot.distance(start.real, start.imag) >= _GAP)

    room = _scatter(
        replace(empty, things=(_moved(things[0], first.real, first.imag, rng),)), things[1:], rng, by_the_way
    )
    yaw = wrap_angle(towards + rng.uniform(-0.3, 0.3) * camera.horizontal_fov)
    return Layout(room, Pose(float(start.real), float(start.imag), yaw), wander) if room else None


def detour_layout(things: Sequence[Thing], rng: Generator) -> Layout | None:
    """A barrier across the line from the start to the target, with a way round on each side."""
    empty = Room(rng.uniform(2.7, 3.5), rng.uniform(2.4, 3.3))
    heading, before, behind = rng.uniform(-0.5, 0.5), rng.uniform(1.3, 2.0), rng.uniform(1.5, 2.1)
    middle_x, middle_y = rng.uniform(-0.4, 0.4, 2)

    def point(ahead: float, left: float = 0.0) -> tuple[float, float]:
        cos, sin = math.cos(heading), math.sin(heading)
        return middle_x + ahead * cos - left * sin, middle_y + ahead * sin + left * cos

    half_width = rng.uniform(0.3, 0.6)
    wall = Footprint(*point(0, rng.uniform(-0.15, 0.15)), heading, rng.uniform(0.05, 0.2), half_width)
    start = Pose(*point(-before), heading + rng.uniform(-0.3, 0.3))
    target = _moved(things[0], *point(behind), rng)
    room = replace(empty, barrier=Barrier(wall, rng.uniform(0.25, 1.0)))
    if empty.clearance(start.x, start.y) < 0.5 or not _fits(room, target.footprint):
        return None
    ways_round = Footprint(wall.x, wall.y, heading, 0.4, half_width + 0.4, 0.7)
    furnished = _scatter(
        replace(room, things=(target,)),
        things[1:],
        rng,
        lambda spot: bool(spot.distance(start.x, start.y) >= _GAP and ways_round.distance(spot.x, spot.y) > spot.reach),
    )
    return Layout(furnished, start) if furnished else None
