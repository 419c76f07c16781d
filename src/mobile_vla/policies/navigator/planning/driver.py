"""Driving to a place and facing one way there. It notices when it gets nowhere, and backs out."""

import math
from collections import deque

import numpy as np

from mobile_vla.core.body import Body
from mobile_vla.core.motion import STOP, Pose, Twist, wrap_angle
from mobile_vla.policies.navigator.planning.routes import Routes
from mobile_vla.policies.navigator.planning.steering import Steering

_HELD_STEPS, _WANDERING_STEPS, _BACKING_STEPS = 4, 28, 4
_LATENCY_S = 0.08
"""A typical base goes on with its last command for this long."""


class Driver:
    def __init__(self) -> None:
        self.stuck = False
        """Set for one step, when the place that it was driving to should be given up."""
        self._history: deque[tuple[Pose, Twist]] = deque(maxlen=_WANDERING_STEPS)
        self._backing_steps = 0

    def recover(self, routes: Routes, pose: Pose, body: Body) -> Twist | None:
        """Called first at each step. A twist, while it is backing out."""
        self.stuck = False
        recent = list(self._history)[-_HELD_STEPS:]
        if len(recent) == _HELD_STEPS and all(_same(pose, past, 0.03, 0.06) for past, _ in recent):
            if all(twist.linear_x > 0 for _, twist in recent):
                routes.grid.add_bump(pose.advanced(Twist(body.radius_m + 0.12), 1.0)[:2])
            self.stuck = True
        if len(self._history) == _WANDERING_STEPS:
            self.stuck |= all(_same(pose, past, 0.3, math.pi) for past, _ in self._history)
        if self.stuck:
            self._history.clear()
            self._backing_steps = _BACKING_STEPS
        if self._backing_steps:
            self._backing_steps -= 1
            if (twist := self._steering(routes, pose, body).back_out()) != STOP:
                return twist
            self._backing_steps = 0
        return None

    def towards(
        self, routes: Routes, pose: Pose, body: Body, target: Pose, within_m: float, within_rad: float
    ) -> Twist | None:
        """None once it is there, and faces the target's way."""
        steering = self._steering(routes, pose, body)
        if math.dist(pose[:2], target[:2]) > within_m:
            return steering.follow(routes.path_to(routes.grid.cell(target[:2])))
        if abs(wrap_angle(target.yaw - pose.yaw)) < within_rad:
            return None
        twist = steering.face(target.yaw)
        return twist if twist.angular_z else None

    def record(self, pose: Pose, twist: Twist) -> None:
        self._history.append((pose, twist))

    def _steering(self, routes: Routes, pose: Pose, body: Body) -> Steering:
        return Steering(routes, pose.advanced(self._history[-1][1], _LATENCY_S) if self._history else pose, body)


def _same(first: Pose, second: Pose, metres: float, radians: float) -> bool:
    return bool(
        np.hypot(first.x - second.x, first.y - second.y) < metres and abs(wrap_angle(first.yaw - second.yaw)) <= radians
    )
