"""Any camera as the upright pinhole camera that perception was trained on."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from mobile_vla.core.camera import Camera
from mobile_vla.core.images import Image, squash

_WIDEST_DEG = 125.0
_MOST_ROLL_DEG = 10.0


@dataclass(frozen=True, eq=False)
class Optics:
    camera: Camera
    """Without distortion."""
    aspect: float
    size: tuple[int, int]
    """(rows, columns) of a rectified frame."""
    rays: NDArray[np.float32]
    """As `Camera.rays`, for half as many rows and columns."""
    channels: NDArray[np.float32]
    """As `camera_channels`, for a quarter as many."""
    sources: NDArray[np.floating] | None
    """(rows, columns, 2): where each pixel lies in the real camera's picture, if not in the same place."""

    @property
    def focal(self) -> float:
        """As a share of the picture's width."""
        return float(self.camera.lens(self.aspect)[0][0])

    @property
    def half_fov(self) -> float:
        return math.atan(0.5 / self.focal)

    def rectified(self, rgb: Image) -> Image:
        if self.sources is None:
            return squash(rgb, self.size)
        return self._resampled(squash(rgb, (2 * self.size[0], 2 * self.size[1])))

    def rectified_depth(self, depth: NDArray[np.float32]) -> NDArray[np.float32]:
        if self.sources is None:
            return np.asarray(PIL.Image.fromarray(depth).resize(self.size[::-1], PIL.Image.Resampling.NEAREST))
        return self._resampled(depth) * ((self.sources >= 0) & (self.sources < 1)).all(axis=2)

    def _resampled(self, picture: np.ndarray) -> np.ndarray:
        assert self.sources is not None
        limits = np.array(picture.shape[1::-1])
        columns, rows = np.moveaxis(np.clip(self.sources * limits, 0, limits - 1).astype(int), 2, 0)
        return picture[rows, columns]


@lru_cache(16)
def optics_of(camera: Camera, aspect: float, size: tuple[int, int]) -> Optics:
    focal = camera.lens(aspect)[0]
    across = math.degrees(2 * math.atan(0.5 / focal[0]))
    ideal, ideal_aspect, sources = camera, aspect, None
    bent = camera.distortion_model != "plumb_bob" or any(camera.distortion)
    if bent or across > _WIDEST_DEG or abs(camera.roll_deg) > _MOST_ROLL_DEG:
        on_its_side = abs(math.sin(math.radians(camera.roll_deg))) > 0.7
        across = math.degrees(2 * math.atan(0.5 / focal[int(on_its_side)]))
        place = camera.model_dump(include={"height_m", "pitch_deg", "ahead_m", "left_m", "yaw_deg"})
        ideal, ideal_aspect = Camera(fov_deg=min(across, _WIDEST_DEG), **place), 1 / aspect if on_its_side else aspect
        sources = camera.project(ideal.position + ideal.rays(*size, ideal_aspect), aspect)[0]
    rays = ideal.rays(size[0] // 2, size[1] // 2, ideal_aspect)
    channels = camera_channels(ideal, ideal_aspect, (size[0] // 4, size[1] // 4))
    return Optics(ideal, ideal_aspect, size, rays, channels, sources)


def camera_channels(camera: Camera, aspect: float, size: tuple[int, int]) -> NDArray[np.float32]:
    """(5, rows, columns): what the dense head is told of the camera, at each pixel."""
    rays = camera.model_copy(update={"yaw_deg": 0.0}).rays(*size, aspect)
    inverse_floor_depth = np.clip(-rays[..., 2] / camera.height_m, -0.5, 4.0) / 2
    constants = np.log([camera.height_m / 0.5, camera.lens(aspect)[0][0] / 0.6])
    planes = [rays[..., 1], rays[..., 2], inverse_floor_depth, *(np.full(size, value) for value in constants)]
    return np.stack(planes).astype(np.float32)
