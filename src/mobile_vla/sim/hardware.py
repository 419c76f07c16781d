"""The simulated robot's body, camera and motors."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from mobile_vla.core import camera as calibrated
from mobile_vla.core.images import Image

Sensors = Literal["rgb", "scan", "depth"]

BASE_RADIUS = 0.18
BASE_HEIGHT = 0.6
SCAN_HEIGHT = 0.18
MAX_SPEED = 0.5
MAX_YAW_RATE = 1.0
CONTROL_PERIOD_S = 0.4

NEAREST_FLOOR = (0.25, 0.7)
"""The bottom edge of the picture meets the floor this far ahead."""
_ASPECTS = (1.0, 4 / 3, 4 / 3, 3 / 2, 16 / 9)


@dataclass(frozen=True)
class Camera:
    """A pinhole above the centre of the base, or `ahead` of it. Angles are in radians; pitch is downwards."""

    height: float
    pitch: float
    horizontal_fov: float
    image_size: tuple[int, int]
    antialiased: bool
    ahead: float = 0.0
    blur: float = 0.0
    noise: float = 0.0
    """Standard deviations, in pixels and in levels of 255."""
    dropped: float = 0.0
    """The share of frames that are lost, so that the one before is shown again."""
    tilt_error: float = 0.0
    """What a policy is told of the pitch, less the truth."""

    def calibration(self, pitch_error: float = 0.0) -> calibrated.Camera:
        return calibrated.Camera(
            fov_deg=math.degrees(self.horizontal_fov),
            height_m=self.height,
            pitch_deg=math.degrees(self.pitch + pitch_error),
            ahead_m=self.ahead,
        )

    def spoiled(self, rgb: Image, rng: Generator) -> Image:
        if not (self.blur or self.noise):
            return rgb
        blurred = gaussian_filter(rgb.astype(np.float32), (self.blur, self.blur, 0))
        return (blurred + self.noise * rng.standard_normal(rgb.shape, np.float32)).round().clip(0, 255).astype(np.uint8)

    @property
    def vertical_fov(self) -> float:
        rows, columns = self.image_size
        return 2 * math.atan(math.tan(self.horizontal_fov / 2) * rows / columns)

    def mounted(self, ahead: float, height: float) -> "Camera":
        """The same lens in another place, tilted no more than it takes to see the floor from NEAREST_FLOOR."""
        steepest, flattest = (math.atan2(height, away) - self.vertical_fov / 2 for away in NEAREST_FLOOR)
        return replace(self, ahead=ahead, height=height, pitch=min(max(self.pitch, flattest), steepest))


@dataclass(frozen=True)
class Motors:
    speed_gain: float
    yaw_gain: float
    noise: float
    """The standard deviation of each command's error, as a share of it."""
    delay_s: float
    drift: tuple[float, float] | None = None
    """The shares by which odometry overstates distances and turns."""


def draw_camera(rng: Generator) -> Camera:
    while True:
        height, fov = rng.uniform(0.15, 1.0), math.radians(rng.uniform(60, 120))
        rows = int(rng.integers(180, 240))
        size = (rows, round(rows * rng.choice(_ASPECTS)))
        camera = Camera(height, math.radians(rng.uniform(0, 25)), fov, size, False).mounted(0.0, height)
        # A high, narrow camera that sees the near floor sees nothing across the room, and nobody would mount one.
        if camera.pitch < camera.vertical_fov / 2:
            return replace(camera, antialiased=rng.random() < 0.3)


def draw_motors(rng: Generator) -> Motors:
    return Motors(rng.uniform(0.85, 1.1), rng.uniform(0.85, 1.1), rng.uniform(0, 0.08), rng.uniform(0, 0.15))


def draw_drifting_motors(rng: Generator) -> Motors:
    """Odometry is wrong by 1 to 3% of distance and 0.5 to 1.5% of turns, either way. Random slip adds a little."""
    motors = draw_motors(rng)
    distance, turn = (rng.choice([-1, 1], 2) * rng.uniform(0.5, 1.5, 2) * (0.02, 0.01)).tolist()
    return replace(motors, noise=motors.noise / 4, drift=(distance, turn))
