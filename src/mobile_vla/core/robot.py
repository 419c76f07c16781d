"""The contract of everything that moves."""

from dataclasses import dataclass
from typing import Protocol

from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose, Twist


@dataclass(frozen=True)
class Observation:
    rgb: Image
    captured_at_s: float
    """On the robot's own clock."""
    odometry: Pose | None = None


class Robot(Protocol):
    def observe(self) -> Observation:
        """The newest camera frame."""

    def move(self, twist: Twist) -> None:
        """Command a twist in m/s and rad/s. It stays in force until the next one."""

    def now(self) -> float:
        """Seconds on the robot's clock, which in the simulator is simulated time."""

    def wait(self, duration_s: float) -> None:
        """Let that much of the robot's time pass."""

    def close(self) -> None: ...
