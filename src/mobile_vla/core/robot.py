"""The contract of everything that moves."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.camera import Camera
from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose, Twist


@dataclass(frozen=True)
class Observation:
    rgb: Image
    captured_at_s: float
    """On the robot's own clock."""
    odometry: Pose | None = None
    camera: Camera | None = None
    """Where the robot knows its own. Otherwise the profile gives it."""
    scan: NDArray[np.floating] | None = field(default=None, compare=False, repr=False)
    depth: NDArray[np.floating] | None = field(default=None, compare=False, repr=False)
    """As in `Context`, and from the time of the frame."""


@dataclass(frozen=True)
class Scan:
    points: NDArray[np.float64]
    """(N, 2): what a range finder hit, in metres ahead and to the left."""
    age_s: float


@dataclass(frozen=True)
class Vitals:
    frame_age_s: float
    """Infinite before the first frame."""
    scan: Scan | None = None
    odometry: Pose | None = None
    """The newest, where the robot has any. Without it, commands are carried out by time."""


class Robot(Protocol):
    @property
    def real_time(self) -> bool:
        """False if its time stands still between calls of `wait`, as a simulator's may."""

    def observe(self) -> Observation:
        """The newest camera frame. It may be called from any thread."""

    def vitals(self) -> Vitals:
        """Answers at once, however the sensors are doing."""

    def move(self, twist: Twist) -> None:
        """Command a twist in m/s and rad/s. It stays in force until the next one."""

    def now(self) -> float:
        """Seconds on the robot's clock."""

    def wait(self, duration_s: float) -> None:
        """Let that much of the robot's time pass."""

    def close(self) -> None: ...
