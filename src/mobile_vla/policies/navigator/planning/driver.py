"""Driving to a place and facing one way there. It notices when it gets nowhere, and backs out."""

import math
from collections import deque

from mobile_vla.core.motion import STOP, Pose, Twist, wrap_angle
from mobile_vla.policies.navigator.planning.routes import Routes
from mobile_vla.policies.navigator.planning.steering import Steering

_HELD_STEPS, _WANDERING_STEPS, _BACKING_STEPS = 4, 28, 4


class Driver:
    def __init__(self) -> None:
        self.stuck = False
        """Set for one step, when the place that it was driving to should be given up."""
        self._history: deque[tuple[Pose, Twist]] = deque(maxlen=_WANDERING_STEPS)
        self._backing_steps = 0

    def recover(self, routes: Routes) -> Twist | None:
        """Call it first at each step. It gives a twist while the robot is backing out."""
        pose, recent = routes.pose, list(self._history)[-_HELD_STEPS:]
        held = len(recent) == _HELD_STEPS and all(_same(pose, past, 0.03, 0.06) for past, _ in recent)
        if held and all(twist.linear_x > 0 for _, twist in recent):
            routes.grid.add_bump(pose.advanced(Twist(routes.body.radius_m + 0.12), 1.0)[:2])
        wandering = len(self._history) == _WANDERING_STEPS and all(
            _same(pose, past, 0.3, math.pi) for past, _ in self._history
        )
        self.stuck = held or wandering
        if self.stuck:
            self._history.clear()
            self._backing_steps = _BACKING_STEPS
        if self._backing_steps and (twist := Steering(routes).back_out()) != STOP:
            self._backing_steps -= 1
            return twist
        self._backing_steps = 0
        return None

    def towards(self, routes: Routes, target: Pose, within_m: float, within_rad: float) -> Twist | None:
        """None once it is there, and faces the target's way."""
        if math.dist(routes.pose[:2], target[:2]) > within_m:
            return Steering(routes).follow(routes.path_to(routes.grid.cell(target[:2])))
        if abs(wrap_angle(target.yaw - routes.pose.yaw)) < within_rad:
            return None
        return Steering(routes).face(target.yaw)

    def record(self, pose: Pose, twist: Twist) -> None:
        self._history.append((pose, twist))


def _same(first: Pose, second: Pose, metres: float, radians: float) -> bool:
    return math.dist(first[:2], second[:2]) < metres and abs(wrap_angle(first.yaw - second.yaw)) <= radians
