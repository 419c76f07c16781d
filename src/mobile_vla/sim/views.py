"""Single views of generated houses, with the truth of what each column of the picture shows."""

import math
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mobile_vla.core.motion import Pose
from mobile_vla.sim.appearance import draw_look
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import Camera, draw_camera, draw_motors
from mobile_vla.sim.houses import House, draw_house
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.suites import make_thing, pairs_of
from mobile_vla.sim.world import Thing, World

FARTHEST_M = 7.0
_STEP_M, _PANE_M = 0.04, 0.05
_CLEARANCE_M, _IN_DOORWAY_M = 0.25, 0.15
_NEAR_DOORWAY, _NEAR_THING = 0.4, 0.15
"""The shares of views that are taken on the way to one."""


@dataclass(frozen=True, eq=False)
class ViewTruth:
    """A value for each column, from left to right. Places are x + iy, in the robot's frame."""

    obstacles: NDArray[np.complex128]
    """Where the free floor ends."""
    things: NDArray[np.int64]
    """Which of the room's things ends it, or -1."""
    same_room: NDArray[np.bool_]
    """Whether that is before any doorway."""
    doorway: NDArray[np.bool_]
    doorway_at: NDArray[np.complex128]
    doorway_through: NDArray[np.complex128]
    """Of the first doorway that the column looks through, whether or not a thing stands before it."""


def draw_views(seed: int, number: int, count: int) -> tuple[World, House, list[Pose]]:
    """A house with training's looks and things, from a random stream that no suite shares."""
    rng, pairs = np.random.default_rng([zlib.crc32(b"views"), number, seed]), pairs_of(tuple(KINDS), held_out=False)

    def furniture() -> list[Thing]:
        return [make_thing(colour, kind, rng) for colour, kind in rng.choice(pairs, 3).tolist()]

    while (house := draw_house(furniture, rng)) is None:
        pass
    poses = [_draw_pose(house, rng) for _ in range(count)]
    return (
        World(number, house.room, draw_look(rng, False), draw_camera(rng), draw_motors(rng), poses[0], (), 0),
        house,
        poses,
    )


def _draw_pose(house: House, rng: Generator) -> Pose:
    room, chance = house.room, rng.random()
    while True:
        if chance < _NEAR_DOORWAY + _NEAR_THING:
            if chance < _NEAR_DOORWAY:
                doorway = house.doorways[rng.integers(len(house.doorways))]
                x, y, yaw = doorway.x, doorway.y, doorway.yaw + math.pi * int(rng.integers(2)) + rng.normal(0, 0.7)
            else:
                spot = room.things[rng.integers(len(room.things))].footprint
                x, y, yaw = spot.x, spot.y, rng.uniform(0, math.tau)
            away = rng.uniform(0.3, 3.0)
            pose = Pose(x - away * math.cos(yaw), y - away * math.sin(yaw), yaw + rng.normal(0, 0.4))
        else:
            pose = Pose(*(rng.uniform(-1, 1, 3) * (room.half_x, room.half_y, math.pi)).tolist())
        if room.clearance(pose.x, pose.y) > _CLEARANCE_M:
            return pose


def truth_of(house: House, camera: Camera, pose: Pose, columns: int) -> ViewTruth:
    """Follows each column of the picture along the floor, away from the robot."""
    half_width = math.tan(camera.horizontal_fov / 2)
    ahead = np.arange(0.1, FARTHEST_M, _STEP_M)
    depth = ahead * math.cos(camera.pitch) + camera.height * math.sin(camera.pitch)
    local = ahead + 1j * half_width * depth * (1 - (2 * np.arange(columns)[:, None] + 1) / columns)
    heading = np.exp(1j * pose.yaw)
    points = complex(pose.x, pose.y) + heading * local
    x, y, room = points.real, points.imag, house.room

    def first(hit: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.where(hit.any(axis=-1), hit.argmax(axis=-1), len(ahead))

    outside = (abs(x) > room.half_x) | (abs(y) > room.half_y) | (abs(local) > FARTHEST_M)
    wall = first(np.any([outside, *(each.distance(x, y) <= 0 for each in room.walls)], axis=0)).clip(max=len(ahead) - 1)
    # A thing counts wherever it falls within the column, or a thin one would slip between two.
    struck = [each.footprint.distance(x, y) <= half_width * depth / columns for each in room.things]
    things = first(np.array(struck or [np.zeros_like(outside)]))
    panes = [Footprint(each.x, each.y, each.yaw, _PANE_M, each.width / 2) for each in house.doorways]
    doorways = first(
        np.array([(each.distance(x, y) <= 0) & (each.distance(pose.x, pose.y) > _IN_DOORWAY_M) for each in panes])
    )
    end = np.minimum(wall, things.min(axis=0))
    middles = np.array([complex(each.x - pose.x, each.y - pose.y) for each in panes])[doorways.argmin(axis=0)] / heading
    normals = np.exp(1j * np.array([each.yaw for each in panes]))[doorways.argmin(axis=0)] / heading
    return ViewTruth(
        obstacles=local[np.arange(columns), end],
        things=np.where(end < wall, things.argmin(axis=0), -1),
        same_room=end <= doorways.min(axis=0),
        doorway=doorways.min(axis=0) + 2 * _PANE_M / _STEP_M < wall,
        doorway_at=middles,
        doorway_through=normals * np.where((middles / normals).real < 0, -1, 1),
    )
