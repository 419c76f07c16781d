"""Simulated wheeled bases. They move kinematically, with the errors and the delay of real motors."""

import math
from collections import deque
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.images import Image
from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.core.robot import Observation, Vitals
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.hardware import BASE_RADIUS, MAX_SPEED, MAX_YAW_RATE
from mobile_vla.sim.world import World

MOVES_SIDEWAYS = {"omni": True, "diff": False}
_TICK_S = 0.05


class SimulatedBase:
    """A `Robot` in a generated world. Its clock runs only in `wait`."""

    real_time = False

    def __init__(self, world: World, kind: str) -> None:
        self.world, self.room = world, world.room
        """The room is as it stands now."""
        self._moves_sideways = choose("robot", kind, MOVES_SIDEWAYS)
        self.path = [world.start]
        """The true pose after every tick."""
        self.moments = [(0.0, world.start)]
        """The time and the pose after every tick, where the target wanders."""
        self.touched = False
        """Whether it has run into anything."""
        self.odometry = Pose()
        self.stopping_s = world.motors.delay_s
        """How long after a stop is commanded it is at rest."""
        self._renderer = Renderer(world)
        self._rng = np.random.default_rng(world.noise_seed)
        self._camera_rng = np.random.default_rng([world.noise_seed, 1])
        self._frame: Observation | None = None
        self._clock_s = 0.0
        self._wheels = self._ground = STOP
        self._delayed: deque[tuple[float, Twist]] = deque()
        self._mask: tuple[Pose, NDArray[np.uint8]] | None = None

    @property
    def pose(self) -> Pose:
        return self.path[-1]

    def travelled_m(self) -> float:
        return sum(math.dist(a[:2], b[:2]) for a, b in pairwise(self.path))

    def observe(self) -> Observation:
        camera = self.world.camera
        if self._frame is None or self._camera_rng.random() >= camera.dropped:
            self._frame = Observation(camera.spoiled(self._picture(), self._camera_rng), self._clock_s, self.odometry)
        return self._frame

    def vitals(self) -> Vitals:
        return Vitals(frame_age_s=0.0, odometry=self.odometry)

    def mask(self) -> NDArray[np.uint8]:
        """What each part of the picture shows: for the expert and for labels, never for a policy."""
        if self._mask is None or self._mask[0] != self.pose:
            self._mask = self.pose, self._renderer.mask(self.pose)
        return self._mask[1]

    def move(self, twist: Twist) -> None:
        if not all(map(math.isfinite, twist)):
            raise InputError(f"The robot cannot drive {twist}.")
        if twist.linear_y and not self._moves_sideways:
            raise InputError("A differential base cannot move sideways. Use the omni robot for this policy.")
        self._delayed.append((self._clock_s + self.world.motors.delay_s, twist))

    def now(self) -> float:
        return self._clock_s

    def wait(self, duration_s: float) -> None:
        end_s = self._clock_s + duration_s
        while self._clock_s < end_s:
            while self._delayed and self._delayed[0][0] <= self._clock_s:
                self._engage(self._delayed.popleft()[1])
            next_s = min(end_s, self._clock_s + _TICK_S, self._delayed[0][0] if self._delayed else math.inf)
            self._roll(next_s - self._clock_s)
            self._clock_s = next_s
            if self.world.wander:
                self._let_wander()

    def close(self) -> None:
        self._delayed.clear()
        self._engage(STOP)

    def _picture(self) -> Image:
        return self._renderer.rgb(self.pose)

    def _let_wander(self) -> None:
        self.room, self._mask = self.world.room_at(self._clock_s), None
        self._renderer.place(self.room)
        self.moments.append((self._clock_s, self.pose))
        self.touched |= bool(self.room.things[0].footprint.distance(*self.pose[:2]) < BASE_RADIUS)

    def _engage(self, twist: Twist) -> None:
        """The wheels turn at the motors' gain, which odometry measures. The ground adds slip, which it does not."""
        motors = self.world.motors
        wheels = np.array(twist) * (motors.speed_gain, motors.speed_gain, motors.yaw_gain)
        slip = self._rng.normal(0, motors.noise, 4)
        ground = wheels * (1 + slip[:3])
        if self._moves_sideways:
            ground[1] += wheels[0] * slip[3]  # Rollers let it drift.
        self._wheels, self._ground = limited(*wheels.tolist()), limited(*ground.tolist())

    def _roll(self, duration_s: float) -> None:
        if self._ground == STOP:
            return
        self.odometry = self.odometry.advanced(self._wheels, duration_s)
        pose = self.pose.advanced(self._ground, duration_s)
        if pose[:2] != self.pose[:2] and self.room.clearance(pose.x, pose.y) < BASE_RADIUS:
            self.touched = True
        else:
            self.path.append(pose)


def limited(x: float, y: float, yaw: float) -> Twist:
    share = MAX_SPEED / max(math.hypot(x, y), MAX_SPEED)
    return Twist(x * share, y * share, min(max(yaw, -MAX_YAW_RATE), MAX_YAW_RATE))
