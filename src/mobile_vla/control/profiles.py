"""Robot profiles: what a base can do, where its topics are, and what a policy's numbers mean to it."""

import math
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat

from mobile_vla.core.errors import InputError
from mobile_vla.core.motion import Twist
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.settings import Settings, load_settings


class Joystick(Settings):
    """What one joystick unit is worth."""

    metres_per_second: PositiveFloat
    radians_per_second: PositiveFloat
    yaw_sign: Literal[1, -1] = 1
    """-1 where positive yaw in the policy's recordings turned the robot right."""


class Topics(Settings):
    camera: str = "/camera/image_raw/compressed"
    """`CompressedImage` if it ends in `compressed`, and otherwise `Image`."""
    cmd_vel: str = "/cmd_vel"
    twist_type: Literal["Twist", "TwistStamped"] | None = None
    """By default, whichever the base subscribes to."""
    odometry: str | None = "/odom"
    scan: str | None = "/scan"
    instruction: str = "/mobile_vla/instruction"
    status: str = "/mobile_vla/status"
    emergency_stop: str = "/mobile_vla/emergency_stop"


class RobotProfile(Settings):
    kinematics: Literal["omni", "diff"]
    radius_m: PositiveFloat
    max_speed: PositiveFloat
    max_yaw_rate: PositiveFloat
    max_acceleration: PositiveFloat = 2.5
    max_yaw_acceleration: PositiveFloat = 6.0
    sideways: Literal["refuse", "steer"] = "refuse"
    """On a differential base. `steer` turns sideways motion into a turn towards that side."""
    joystick: Joystick | None = None
    topics: Topics = Topics()
    camera_ahead_m: float = Field(default=0.0, ge=-1, le=1)
    """Of the point that the base turns about."""
    scan_yaw: float = 0.0
    """How far the range finder's zero bearing is turned left of straight ahead, in radians."""

    def check_suits(self, spec: PolicySpec) -> None:
        """Refuses, before anything moves, a policy whose decisions this base could not carry out."""
        if spec.units == "joystick" and self.joystick is None:
            raise InputError(
                "This policy speaks in joystick units. Give a --profile whose `joystick` section says what they "
                "mean in m/s and rad/s."
            )
        if "linear_y" in spec.axes:
            self._check_sideways()

    def translate(self, twist: Twist, spec: PolicySpec) -> Twist:
        """A policy's twist in m/s and rad/s, on the axes that this base has."""
        x, y, yaw = twist
        if spec.units == "joystick" and (scale := self.joystick):
            x, y = x * scale.metres_per_second, y * scale.metres_per_second
            yaw *= scale.radians_per_second * scale.yaw_sign
        if y and self.kinematics == "diff":
            self._check_sideways()
            # Turn through the angle of the wanted motion in one second, and mirror that when reversing.
            y, yaw = 0.0, yaw + math.atan2(y, abs(x)) * (-1 if x < 0 else 1)
        return Twist(x, y, yaw)

    def slowdown(self, twist: Twist) -> float:
        """By what factor all of a twist must be slowed to fit the limits, which keeps the shape of its arc."""
        return max(math.hypot(*twist[:2]) / self.max_speed, abs(twist.angular_z) / self.max_yaw_rate, 1.0)

    def _check_sideways(self) -> None:
        if self.kinematics == "diff" and self.sideways == "refuse":
            raise InputError(
                "This policy moves sideways, and a differential base cannot. Use an omni base, or set "
                "`sideways: steer` in the --profile to turn towards that side instead."
            )


PROFILES = {
    "burger": RobotProfile(kinematics="diff", radius_m=0.105, max_speed=0.22, max_yaw_rate=2.84),
    "waffle": RobotProfile(kinematics="diff", radius_m=0.22, max_speed=0.26, max_yaw_rate=1.82),
    "omni": RobotProfile(kinematics="omni", radius_m=0.18, max_speed=0.5, max_yaw_rate=1.0),
    "diff": RobotProfile(kinematics="diff", radius_m=0.18, max_speed=0.5, max_yaw_rate=1.0),
    "go2": RobotProfile(kinematics="omni", radius_m=0.4, max_speed=0.5, max_yaw_rate=1.0, camera_ahead_m=0.327),
}


def load_profile(source: str | Path) -> RobotProfile:
    """A name in PROFILES, or a YAML file of changes to the one that its `profile` key names."""
    return load_settings(RobotProfile, "profile", str(source), PROFILES)
