"""Simulated wheeled bases. They move kinematically, with the errors and the delay of real motors."""

import math
from collections import deque
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.body import Body
from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.core.robot import Observation, Scan, Vitals
from mobile_vla.sim.drawing.mesh_view import view_of
from mobile_vla.sim.drawing.rendering import Renderer, level
from mobile_vla.sim.hardware import BASE_HEIGHT, BASE_RADIUS, MAX_SPEED, MAX_YAW_RATE
from mobile_vla.sim.sensors import noisy_depth, noisy_scan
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
        self.body = Body(radius_m=BASE_RADIUS, height_m=BASE_HEIGHT)
        self.camera = world.camera.calibration(world.camera.tilt_error)
        """As a policy is told it."""
        self._renderer = view_of(world)
        self._depth_rng, self._scan_rng = (np.random.default_rng([world.noise_seed, stream]) for stream in (2, 3))
        self._scanned: tuple[float, NDArray[np.float64]] | None = None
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
            # In real time the base moves on while the picture is drawn.
            viewpoint, odometry, now_s, scan = self._viewpoint(), self.odometry, self._clock_s, self.scan()
            if self.world.sensors == "depth":
                rgb, true_depth = self._renderer.rgbd_from(*viewpoint)
                depth = noisy_depth(true_depth, self._depth_rng)
            else:
                rgb, depth = self._renderer.rgb_from(*viewpoint), None
            rgb = camera.spoiled(rgb, self._camera_rng)
            self._frame = Observation(rgb, now_s, odometry, self.camera, scan, depth)
        return self._frame

    def vitals(self) -> Vitals:
        points = self.scan()
        return Vitals(0.0, None if points is None else Scan(points, 0.0), self.odometry)

    def scan(self) -> NDArray[np.float64] | None:
        """Where it has a range finder."""
        if self.world.sensors != "scan":
            return None
        if self._scanned is None or self._scanned[0] != self._clock_s:
            self._scanned = self._clock_s, noisy_scan(self.room, self.pose, self._scan_rng)
        return self._scanned[1]

    def mask(self) -> NDArray[np.uint8]:
        """What each part of the picture shows: for the expert and for labels, never for a policy."""
        assert isinstance(self._renderer, Renderer), "Only rooms of simple shapes have masks."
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
            if self.world.wander or self.room.changes:
                self._move_things()

    def close(self) -> None:
        self._delayed.clear()
        self._engage(STOP)

    def _viewpoint(self) -> tuple[ArrayLike, ArrayLike]:
        """The body's position and quaternion."""
        return level(self.pose)

    def _move_things(self) -> None:
        self.room, self._mask = self.world.room_at(self._clock_s), None
        self._renderer.place(self.room)
        if self.world.wander:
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
        if motors.drift:
            self._wheels = drifted(self._wheels, motors.drift)

    def _roll(self, duration_s: float) -> None:
        if self._ground == STOP:
            return
        self.odometry = self.odometry.advanced(self._wheels, duration_s)
        pose = self.pose.advanced(self._ground, duration_s)
        if pose[:2] != self.pose[:2] and self.room.clearance(pose.x, pose.y) < BASE_RADIUS:
            self.touched = True
        else:
            self.path.append(pose)


def drifted(twist: Twist, drift: tuple[float, float]) -> Twist:
    """As odometry measures it."""
    distance, turn = drift
    return Twist(twist.linear_x * (1 + distance), twist.linear_y * (1 + distance), twist.angular_z * (1 + turn))


def limited(x: float, y: float, yaw: float) -> Twist:
    share = MAX_SPEED / max(math.hypot(x, y), MAX_SPEED)
    return Twist(x * share, y * share, min(max(yaw, -MAX_YAW_RATE), MAX_YAW_RATE))
