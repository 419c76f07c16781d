"""Planar motion, as in REP 103: x forward, y left, yaw counter-clockwise."""

import cmath
import math
from typing import Literal, NamedTuple

Units = Literal["si", "joystick"]
"""`si` is m/s and rad/s. `joystick` values mean something only to the robot that recorded them."""

AXES = ("linear_x", "linear_y", "angular_z")


class Twist(NamedTuple):
    linear_x: float = 0.0
    linear_y: float = 0.0
    angular_z: float = 0.0

    def slowed(self, times: float) -> "Twist":
        """The same arc, driven so many times more slowly."""
        return Twist(*(component / times for component in self))


STOP = Twist()


def wrap_angle(angle: float) -> float:
    """The same direction, in [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


def _chord_time(half_turn: float, duration_s: float) -> float:
    """How long the chord of an arc would take at the arc's own speed."""
    return duration_s * (math.sin(half_turn) / half_turn if half_turn else 1.0)


class Pose(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def advanced(self, twist: Twist, duration_s: float) -> "Pose":
        """The pose after holding `twist`: an exact arc."""
        half_turn = twist.angular_z * duration_s / 2
        chord_s = _chord_time(half_turn, duration_s)
        cos, sin = math.cos(self.yaw + half_turn), math.sin(self.yaw + half_turn)
        return Pose(
            self.x + chord_s * (twist.linear_x * cos - twist.linear_y * sin),
            self.y + chord_s * (twist.linear_x * sin + twist.linear_y * cos),
            wrap_angle(self.yaw + 2 * half_turn),
        )

    def twist_to(self, other: "Pose", duration_s: float) -> Twist:
        """The twist that `advanced` takes to `other`, turning the short way round."""
        half_turn = wrap_angle(other.yaw - self.yaw) / 2
        chord = complex(other.x - self.x, other.y - self.y) * cmath.exp(-1j * (self.yaw + half_turn))
        velocity = chord / _chord_time(half_turn, duration_s)
        return Twist(velocity.real, velocity.imag, 2 * half_turn / duration_s)

    def bearing_to(self, x: float, y: float) -> float:
        """How far to turn left to face the point."""
        return wrap_angle(math.atan2(y - self.y, x - self.x) - self.yaw)
