"""A simulated base that runs in real time, for the console and for ROS 2."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mobile_vla.control.loop import RunEnd
from mobile_vla.core.motion import Twist
from mobile_vla.core.robot import Observation, Vitals
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.judge import judge
from mobile_vla.sim.rigging import Rigging
from mobile_vla.sim.staging import goal_in
from mobile_vla.sim.suites import Worlds
from mobile_vla.sim.world import World


class LiveBase:
    """A `Robot`, and the `Stage` around it. Its motion catches up with the wall clock whenever it is asked."""

    real_time = True

    def __init__(self, world: World, build: Callable[[World], SimulatedBase], suite: Worlds, seed: int = 0) -> None:
        self._build, self._suite, self._seed, self._scene = build, suite, seed, 0
        self._moving = threading.Lock()
        self._enter(world)

    def observe(self) -> Observation:
        now_s = self._catch_up()
        return replace(self.base.observe(), captured_at_s=now_s)

    def vitals(self) -> Vitals:
        self._catch_up()
        return self.base.vitals()

    def move(self, twist: Twist) -> None:
        self._catch_up()
        with self._moving:
            self.base.move(twist)

    def now(self) -> float:
        return time.monotonic()

    def wait(self, duration_s: float) -> None:
        time.sleep(duration_s)

    def close(self) -> None:
        with self._moving:
            self.base.close()

    def ranges(self, bearings: np.ndarray, farthest_m: float) -> np.ndarray:
        """What a range finder at the base's centre would measure."""
        return self.base.room.ranges(self.base.pose, bearings, farthest_m)

    def describe(self) -> str:
        return self.base.world.room.describe()

    def renew(self) -> None:
        self._scene += 1
        self._enter(Rigging(self.base.world.sensors).apply(self._suite.world("evaluation", self._seed, self._scene)))

    def verdict(self, instruction: str, end: RunEnd) -> str:
        self._catch_up()
        goal = goal_in(self.base.world, instruction)
        if goal is None:
            return ""
        gave_up = end.ending == "gave up" and goal.target is None
        if not (end.ending == "arrived" or gave_up or self.base.touched):
            return ""
        with self._moving:
            return str(judge(self.base, end.ending == "arrived", gave_up, goal))

    def _enter(self, world: World) -> None:
        base = self._build(world)
        base.observe()
        with self._moving:
            self.base, self._started_s = base, self.now()

    def _catch_up(self) -> float:
        with self._moving:
            now_s = self.now()
            self.base.wait(now_s - self._started_s - self.base.now())
            return now_s
