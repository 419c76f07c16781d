"""Robot profiles: what a base can do, where its topics are, and what a policy's numbers mean to it."""

import math
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, model_validator

from mobile_vla.core.body import Body
from mobile_vla.core.camera import Camera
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
    depth: str | None = None
    """Aligned with the camera. `CompressedImage` if it ends in `compressedDepth`, and otherwise `Image`."""
    instruction: str = "/mobile_vla/instruction"
    status: str = "/mobile_vla/status"
    emergency_stop: str = "/mobile_vla/emergency_stop"


class RobotProfile(Settings):
    kinematics: Literal["omni", "diff"]
    radius_m: float = Field(gt=0, le=2)
    """Of the circle that the base sweeps when it turns on the spot."""
    half_width_m: float | None = Field(default=None, gt=0, le=2)
    """Of a base that is longer than it is wide."""
    height_m: float = Field(default=Body().height_m, gt=0, le=2.5)
    """With all that it carries."""
    max_speed: PositiveFloat
    max_yaw_rate: PositiveFloat
    max_acceleration: PositiveFloat = 2.5
    max_yaw_acceleration: PositiveFloat = 6.0
    sideways: Literal["refuse", "steer"] = "refuse"
    """On a differential base. `steer` turns sideways motion into a turn towards that side."""
    joystick: Joystick | None = None
    topics: Topics = Topics()
    camera: Camera | None = None
    camera_ahead_m: float = Field(default=0.0, ge=-1, le=1)
    """Of the point that the base turns about. It always equals `camera.ahead_m`, which decides if it is given."""
    scan_yaw: float = 0.0
    """How far the range finder's zero bearing is turned left of straight ahead, in radians."""

    @model_validator(mode="before")
    @classmethod
    def _place_camera(cls, values: Any) -> Any:
        camera = values.get("camera") if isinstance(values, dict) else None
        if isinstance(camera, Camera):
            camera = camera.model_dump(exclude_unset=True)
        if not isinstance(camera, dict):
            return values
        ahead_m = camera.get("ahead_m", values.get("camera_ahead_m", 0.0))
        return values | {"camera": camera | {"ahead_m": ahead_m}, "camera_ahead_m": ahead_m}

    @model_validator(mode="after")
    def _check_width(self) -> "RobotProfile":
        if self.half_width_m and self.half_width_m > self.radius_m:
            raise ValueError("half_width_m is more than radius_m, whose circle must hold the whole base")
        return self

    @property
    def body(self) -> Body:
        return Body(radius_m=self.radius_m, half_width_m=self.half_width_m, height_m=self.height_m)

    def check_camera(self, spec: PolicySpec) -> None:
        """For a robot that does not know its own camera."""
        if spec.needs_camera and self.camera is None:
            name = next((name for name, profile in PROFILES.items() if profile == self), None)
            start = f"Give as --profile a YAML file with `profile: {name}` and" if name else "Add to the --profile"
            raise InputError(
                f"This policy measures distances in the picture, so it must know the camera. {start} the line "
                "`camera: {fov_deg: 70, height_m: 0.3, pitch_deg: 0}`, with your own camera's angle across the "
                "picture, height above the floor, and downward tilt."
            )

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
    "burger": RobotProfile(kinematics="diff", radius_m=0.105, height_m=0.192, max_speed=0.22, max_yaw_rate=2.84),
    "waffle": RobotProfile(kinematics="diff", radius_m=0.22, height_m=0.141, max_speed=0.26, max_yaw_rate=1.82),
    "omni": RobotProfile(kinematics="omni", radius_m=0.18, max_speed=0.5, max_yaw_rate=1.0),
    "diff": RobotProfile(kinematics="diff", radius_m=0.18, max_speed=0.5, max_yaw_rate=1.0),
    "go2": RobotProfile(
        kinematics="omni",
        radius_m=0.4,
        half_width_m=0.22,
        height_m=0.4,
        max_speed=0.5,
        max_yaw_rate=1.0,
        camera_ahead_m=0.327,
    ),
}


def load_profile(source: str | Path) -> RobotProfile:
    """A name in PROFILES, or a YAML file of changes to the one that its `profile` key names."""
    return load_settings(RobotProfile, "profile", str(source), PROFILES)
