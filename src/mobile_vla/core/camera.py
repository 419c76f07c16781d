"""A camera's lens and its place on the robot.

The body frame has x ahead, y to the left and z up, from the point on the floor that the robot turns about. The optical
frame has x to the right, y down and z along the optical axis. Places in a picture are (u, v): shares of its width and
of its height, from the top left corner, so they hold at any resolution.
"""

import math
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from mobile_vla.core.errors import InputError
from mobile_vla.core.settings import Settings, first_fault

Points = NDArray[np.floating[Any]]

_COEFFICIENTS = {"plumb_bob": (0, 4, 5), "equidistant": (0, 4)}
_FOV_LIMITS_DEG = (20.0, 170.0)
_ASPECT_TOLERANCE = 0.03
_WIDEST_RADIUS = 50.0
"""At unit depth, which is 89 degrees off the axis."""


class Checked(Settings):
    """Settings that a program also makes by hand, and so must get the library's own error from."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(f"{type(self).__name__}: {first_fault(error.errors()).rstrip('.')}.") from error


class Intrinsics(Checked):
    """In pixels of a picture of `width` by `height`, as OpenCV and ROS's `CameraInfo` give them."""

    fx: PositiveFloat
    fy: PositiveFloat
    cx: PositiveFloat
    cy: PositiveFloat
    width: PositiveInt
    height: PositiveInt


class Camera(Checked):
    """Give the lens as either `fov_deg` or `intrinsics`."""

    fov_deg: float | None = None
    """Across the picture."""
    height_m: float = Field(ge=0.03, le=2.5)
    pitch_deg: float = Field(default=0.0, ge=-45, le=75)
    """Down is positive."""
    intrinsics: Intrinsics | None = None
    distortion: tuple[float, ...] = ()
    distortion_model: Literal["plumb_bob", "equidistant"] = "plumb_bob"
    """As in ROS: (k1, k2, p1, p2, k3), or a fisheye's (k1, k2, k3, k4)."""
    ahead_m: float = Field(default=0.0, ge=-1, le=1)
    left_m: float = Field(default=0.0, ge=-1, le=1)
    yaw_deg: float = Field(default=0.0, ge=-180, le=180)
    roll_deg: float = Field(default=0.0, ge=-180, le=180)
    """About the optical axis. Positive lowers the camera's right side."""

    @model_validator(mode="after")
    def _check_lens(self) -> "Camera":
        if (self.fov_deg is None) == (self.intrinsics is None):
            raise ValueError("give the lens as either fov_deg or intrinsics")
        if len(self.distortion) not in (counts := _COEFFICIENTS[self.distortion_model]):
            raise ValueError(f"{self.distortion_model} takes {counts[-1]} coefficients, not {len(self.distortion)}")
        if (lens := self.intrinsics) and not (lens.cx < lens.width and lens.cy < lens.height):
            raise ValueError("the principal point (cx, cy) lies outside the picture")
        across = self.fov_deg if lens is None else math.degrees(2 * math.atan(lens.width / lens.fx / 2))
        narrowest, widest = _FOV_LIMITS_DEG
        if across is None or not narrowest <= across <= widest:
            raise ValueError(f"the lens is {across:g} degrees across, and must be {narrowest:g} to {widest:g} degrees")
        if lens and not 0.5 <= lens.fx / lens.fy <= 2:
            raise ValueError("fx and fy differ by more than a factor of 2. Give both in pixels")
        self._check_distortion(math.tan(math.radians(across) / 2))
        return self

    def _check_distortion(self, half_width: float) -> None:
        """`half_width` is at unit depth: after distortion for intrinsics, and before it for a field of view."""
        reach = _fold_radius(self.distortion, self.distortion_model)
        if reach == _WIDEST_RADIUS:
            return
        # A calibration is often poor in the picture's last tenth, and still of use.
        if (0.9 * half_width > self._distorted_radius(reach)) if self.intrinsics else half_width > reach:
            raise ValueError("the distortion folds the picture over itself. Check the coefficients and their order")

    @property
    def position(self) -> Points:
        """(3,) in the body frame."""
        return np.array([self.ahead_m, self.left_m, self.height_m])

    @property
    def rotation(self) -> Points:
        """(3, 3), from the optical frame to the body frame."""
        yaw, pitch, roll = np.radians([self.yaw_deg, self.pitch_deg, self.roll_deg])
        forward = np.array([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), -np.sin(pitch)])
        right = np.array([np.sin(yaw), -np.cos(yaw), 0.0])
        down = np.cross(forward, right)
        cos, sin = np.cos(roll), np.sin(roll)
        return np.stack([cos * right + sin * down, cos * down - sin * right, forward], axis=1)

    def lens(self, aspect: float) -> tuple[Points, Points]:
        """The focal lengths and the principal point, each as (u, v). `aspect` is the picture's width over height."""
        if self.fov_deg is not None:
            focal = 0.5 / self._distorted_radius(math.tan(math.radians(self.fov_deg) / 2))
            return np.array([focal, focal * aspect]), np.array([0.5, 0.5])
        assert self.intrinsics
        lens, size = self.intrinsics, np.array([self.intrinsics.width, self.intrinsics.height])
        if abs(aspect * lens.height / lens.width - 1) > _ASPECT_TOLERANCE:
            raise InputError(
                f"The camera's intrinsics are for {lens.width}x{lens.height} pixels, and the frame has another shape "
                f"({aspect:.2f} times as wide as high). Give the intrinsics of the mode that the camera runs in."
            )
        return np.array([lens.fx, lens.fy]) / size, np.array([lens.cx + 0.5, lens.cy + 0.5]) / size

    def project(self, points: Points, aspect: float) -> tuple[Points, Points]:
        """(..., 3) in the body frame to (..., 2) places in the picture, and (...) depths along the optical axis."""
        optical = (points - self.position) @ self.rotation
        depth = optical[..., 2]
        focal, centre = self.lens(aspect)
        return self._distorted(optical[..., :2] / np.maximum(depth, 1e-6)[..., None]) * focal + centre, depth

    def rays(self, rows: int, columns: int, aspect: float) -> Points:
        """(rows, columns, 3): each pixel's direction in the body frame, of unit depth, as if nothing distorted it."""
        focal, centre = self.lens(aspect)
        places = np.stack(np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows), axis=-1)
        optical = np.concatenate([(places - centre) / focal, np.ones((rows, columns, 1))], axis=-1)
        return (optical @ self.rotation.T).astype(np.float32)

    def _distorted_radius(self, radius: float) -> float:
        left, right = self._distorted(np.array([[-radius, 0.0], [radius, 0.0]]))[:, 0]
        return float(right - left) / 2

    def _distorted(self, ideal: Points) -> Points:
        """Beyond the radius where the model turns back, points carry on outwards and stay out of the picture."""
        if not self.distortion and self.distortion_model == "plumb_bob":
            return ideal
        radius = np.linalg.norm(ideal, axis=-1, keepdims=True)
        beyond = np.maximum(radius / _fold_radius(self.distortion, self.distortion_model), 1)
        return self._modelled(ideal / beyond) * beyond

    def _modelled(self, ideal: Points) -> Points:
        x, y = ideal[..., 0], ideal[..., 1]
        squared = x**2 + y**2
        if self.distortion_model == "equidistant":
            radius = np.sqrt(np.maximum(squared, 1e-12))
            angle = np.arctan(radius)
            bent = angle * np.polyval([*self.distortion[::-1], 1.0], angle**2)
            return ideal * (bent / radius)[..., None]
        k1, k2, p1, p2, k3 = (*self.distortion, 0.0)[:5]
        radial = np.polyval([k3, k2, k1, 1.0], squared)
        tangential = 2 * p1 * x * y + p2 * (squared + 2 * x**2), p1 * (squared + 2 * y**2) + 2 * p2 * x * y
        return ideal * radial[..., None] + np.stack(tangential, axis=-1)


@lru_cache(maxsize=64)
def _fold_radius(distortion: tuple[float, ...], model: str) -> float:
    """The radius at unit depth up to which the distorted radius keeps growing."""
    radial = distortion if model == "equidistant" else (*distortion[:2], *distortion[4:])
    slope = [1.0, *((2 * power + 3) * k for power, k in enumerate(radial))]
    roots = np.polynomial.Polynomial(slope).trim(1e-12).roots().astype(complex).tolist()
    turn = math.sqrt(min((root.real for root in roots if root.imag == 0 and root.real > 0), default=math.inf))
    if model == "equidistant":
        turn = math.tan(min(turn, math.pi / 2))
    return min(turn, _WIDEST_RADIUS)
