"""The expert in a scene of meshes. It knows where the goal is, so it shows what is possible, and does not search."""

import math

import numpy as np

from mobile_vla.core.images import Image
from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.core.policy import Context, Decision
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.hardware import CONTROL_PERIOD_S, MAX_SPEED, MAX_YAW_RATE
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.world import SUCCESS_RADIUS

_STOP_WITHIN_M = 0.8
_COMFORT_M = 0.3
_TIGHT_M = 0.08
_LOOK_AHEADS_M = (0.9, 0.6, 0.4, 0.25, 0.15, 0.08)
_FACING = 0.4
_WAITING_M = 0.35


class MeshExpertSession:
    def __init__(self, base: SimulatedBase, room: MeshRoom, name: str) -> None:
        self._base, self._occupancy = base, room.contents.occupancy
        self._arrival, self._side_m = room.contents.arrival(name), base.body.side_m
        spare = self._occupancy.clearance(*self._arrival.grid.centres()) - self._side_m
        toll = 1 + 6 * (np.maximum(_COMFORT_M - spare, 0) / _COMFORT_M) ** 2 + 30 * (spare < _TIGHT_M / 2)
        # Ending short of _STOP_WITHIN_M costs more than driving on, wherever driving on is possible.
        self._field = self._arrival.field_over(spare >= 0, toll, 40 * np.maximum(self._arrival.gaps - 0.7, 0))
        self._there = False

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        pose = self._base.pose
        if not math.isfinite(self._field.distance(pose.x, pose.y)):
            return Decision(STOP, CONTROL_PERIOD_S, gave_up=True)
        gap = float(self._arrival.gap(pose.x, pose.y))
        at_end = math.dist(pose[:2], self._field.waypoint(pose.x, pose.y, 0.3)) < 0.08
        self._there = gap <= SUCCESS_RADIUS and (self._there or at_end or gap <= _STOP_WITHIN_M)
        if not self._there:
            return self._drive(pose)
        bearing = pose.bearing_to(*self._arrival.nearest_point(pose.x, pose.y)) if gap else 0.0
        can_turn = self._occupancy.clearance(pose.x, pose.y) > self._base.body.radius_m
        if abs(bearing) < _FACING or not can_turn:
            return Decision(STOP, CONTROL_PERIOD_S, done=True)
        return Decision(Twist(0.0, 0.0, _turn(bearing)), CONTROL_PERIOD_S)

    def _drive(self, pose: Pose) -> Decision:
        """Pure pursuit of the farthest point of the path to which the straight way is nearly as clear as its ends."""
        for ahead_m in _LOOK_AHEADS_M:
            aim = self._field.waypoint(pose.x, pose.y, ahead_m)
            line = np.linspace(pose[:2], aim, 12).T
            spare = self._occupancy.clearance(*line) - self._side_m
            if spare.min() >= min(0.9 * spare[0], 0.9 * spare[-1], 2 * _TIGHT_M):
                break
        room, bearing, least = self._base.room, pose.bearing_to(*aim), max(float(spare.min()), 0.0)
        assert isinstance(room, MeshRoom)
        if any(box.footprint.distance(*line).min() < self._side_m + _WAITING_M for box in room.boxes):
            return Decision(STOP, CONTROL_PERIOD_S)
        speed = min(0.12 + 2.5 * least, MAX_SPEED) * max(1 - abs(bearing) / min(0.15 + 3 * least, 0.7), 0.0)
        return Decision(Twist(speed, 0.0, _turn(bearing)), CONTROL_PERIOD_S / (2 if least < _TIGHT_M else 1))


def _turn(bearing: float) -> float:
    return min(max(1.8 * bearing, -MAX_YAW_RATE), MAX_YAW_RATE)
