"""The skill of exploring: from one best view to the next."""

import math
from collections.abc import Callable

import numpy as np

from mobile_vla.core.motion import STOP, Pose, wrap_angle
from mobile_vla.policies.navigator.planning.driver import Driver
from mobile_vla.policies.navigator.planning.viewpoints import mark_looked, next_view
from mobile_vla.policies.navigator.skills.situation import Move, Situation

_RETHINK_STEPS = 4
_THERE_M, _FACING = 0.25, 0.35


class Exploration:
    def __init__(self, driver: Driver, semantic_prior: Callable[[np.ndarray], np.ndarray], label: str) -> None:
        self._driver, self._semantic_prior, self._label = driver, semantic_prior, label
        self._view: Pose | None = None
        self._age = 0
        self._spent: list[Pose] = []
        self.most_gain_m2 = math.inf
        """How much the best view that is left would show, wherever it is."""

    def step(self, now: Situation) -> Move | None:
        """None when nothing is left to see."""
        pose = now.routes.pose
        self._age += 1
        if self._view and not now.routes.reaches(self._view):
            self._view = None
        while True:
            if self._view is None or self._age >= _RETHINK_STEPS:
                self._view, self.most_gain_m2 = next_view(
                    now.routes, now.sight, self._semantic_prior, self._view, self._spent
                )
                self._age = 0
            if (view := self._view) is None:
                return None
            if twist := self._driver.towards(now.routes, view, _THERE_M, _FACING):
                nearly = (
                    math.dist(pose[:2], view[:2]) <= _THERE_M and abs(wrap_angle(view.yaw - pose.yaw)) < 2 * _FACING
                )
                return Move(twist, self._label, view, looking=nearly)
            if not now.perceived:
                return Move(STOP, "looking", looking=True)
            self.leave_view(now)

    def leave_view(self, now: Situation) -> None:
        """It is never chosen again, whether it was reached or not."""
        if self._view:
            mark_looked(now.routes, self._view, now.sight, unknown_too=True)
            self._spent.append(self._view)
        self._view = None

    def start_over(self) -> None:
        self._spent.clear()
        self.most_gain_m2 = math.inf
