"""The sensors that a simulated robot carries, and changes to its camera that leave the episodes as they are."""

import math
from dataclasses import dataclass, replace
from typing import get_args

from mobile_vla.core.errors import InputError, choose
from mobile_vla.sim.hardware import Sensors
from mobile_vla.sim.world import World

_ABOVE_HORIZON = math.radians(2)
_LIMITS = {
    "camera_height_m": ("--camera-height", 0.05, 2.0, "m"),
    "camera_fov_deg": ("--camera-fov", 30, 150, "degrees"),
    "tilt_error_deg": ("--tilt-error", -20, 20, "degrees"),
}


@dataclass(frozen=True)
class Rigging:
    sensors: str = "rgb"
    """rgb, scan or depth. The last two come with the picture."""
    camera_height_m: float | None = None
    camera_fov_deg: float | None = None
    tilt_error_deg: float = 0.0
    """The policy is told that the camera looks down by so much more than it does."""

    def __post_init__(self) -> None:
        choose("sensors", self.sensors, dict.fromkeys(get_args(Sensors)))
        for name, (option, least, most, unit) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{option} {value:g} is not possible. Give {least:g} to {most:g} {unit}.")

    def __str__(self) -> str:
        parts = [
            {"rgb": "a camera alone", "scan": "a camera and a scan", "depth": "a camera with depth"}[self.sensors],
            self.camera_height_m and f"{self.camera_height_m:g} m high",
            self.camera_fov_deg and f"{self.camera_fov_deg:g} degrees across",
            self.tilt_error_deg and f"its tilt wrong by {self.tilt_error_deg:g} degrees",
        ]
        return ", ".join(str(part) for part in parts if part)

    def apply(self, world: World) -> World:
        """A changed camera is tilted again to see the near floor, but not so far that it loses the horizon."""
        camera = world.camera
        if self.camera_height_m or self.camera_fov_deg:
            fov = math.radians(self.camera_fov_deg) if self.camera_fov_deg else camera.horizontal_fov
            camera = replace(camera, horizontal_fov=fov).mounted(camera.ahead, self.camera_height_m or camera.height)
            camera = replace(camera, pitch=min(camera.pitch, camera.vertical_fov / 2 - _ABOVE_HORIZON))
        sensors: Sensors = next(each for each in get_args(Sensors) if each == self.sensors)
        return replace(world, camera=replace(camera, tilt_error=math.radians(self.tilt_error_deg)), sensors=sensors)
