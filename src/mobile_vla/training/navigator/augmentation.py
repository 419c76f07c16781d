"""What real rooms and cameras add to a rendering: soft shadows, reflections, pools of light, blur and noise."""

import numpy as np
import PIL.Image
import PIL.ImageFilter
from numpy.random import Generator
from numpy.typing import NDArray

from mobile_vla.core.images import Image, decode_image, encode_jpeg


def photographed(rgb: Image, floor: NDArray[np.bool_], clearance: np.ndarray, rng: Generator) -> Image:
    """`floor`, and the floor's `clearance` in metres from furniture and walls, have half the size of `rgb`."""
    size = rgb.shape[:2]
    picture, on_floor = rgb.astype(np.float32), _resized(floor, size)
    if rng.random() < 0.4:
        picture += rng.uniform(0.1, 0.4) * on_floor * (_reflection(rgb, on_floor[..., 0] > 0.5, rng) - picture)
    shadow = rng.uniform(0, 0.7) * np.exp(-np.maximum(clearance, 0) / rng.uniform(0.03, 0.3)) * floor
    picture *= 1 - _resized(shadow, size)
    picture *= np.exp(_resized(rng.normal(0, rng.uniform(0, 0.3), (3, 4)), size))
    if rng.random() < 0.3:
        patches = _resized(rng.standard_normal(rng.integers(4, 12, 2)), size)
        picture *= 1 + rng.uniform(-0.5, 0.7) * on_floor * np.clip(rng.uniform(1, 8) * (patches - 0.6), 0, 1)
    picture *= np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.06, 3)).astype(np.float32)
    picture = 255 * (picture.clip(0, 255) / 255) ** float(np.exp(rng.normal(0, 0.2)))
    picture += rng.uniform(0, 6) * rng.standard_normal(rgb.shape, np.float32)
    return decode_image(encode_jpeg(_blurred(picture, rng.exponential(0.4)), int(rng.integers(45, 95))))


def stained(rgb: Image, floor: NDArray[np.bool_], places: np.ndarray, rng: Generator) -> Image:
    """With knots, stains and painted lines, which lie flat. `places` are the floor's (rows, columns, 2), in metres."""
    picture, visible = rgb.astype(np.float32), places[floor]
    for centre in visible[rng.integers(len(visible), size=rng.integers(6))] if len(visible) else ():
        offsets = ((places - centre) @ (1, 1j)) * np.exp(1j * rng.uniform(0, np.pi))
        width, length = rng.uniform(0.015, 0.07), rng.choice([0.04, 0.1, 20.0], p=[0.5, 0.35, 0.15])
        mark = floor * np.clip(rng.uniform(1, 4) * (1 - np.hypot(offsets.real / length, offsets.imag / width)), 0, 1)
        colour = picture * rng.uniform(0.3, 0.8) if rng.random() < 0.7 else rng.uniform(0, 255, 3)
        picture += _resized(mark, rgb.shape) * (colour - picture)
    return picture.astype(np.uint8)


def _resized(values: np.ndarray, size: tuple[int, ...]) -> NDArray[np.float32]:
    """(*size, 1)"""
    picture = PIL.Image.fromarray(values.astype(np.float32)).resize((size[1], size[0]), PIL.Image.Resampling.BILINEAR)
    return np.asarray(picture)[..., None]


def _blurred(picture: np.ndarray, radius: float) -> Image:
    return np.asarray(
        PIL.Image.fromarray(picture.clip(0, 255).astype(np.uint8)).filter(PIL.ImageFilter.GaussianBlur(radius))
    )


def _reflection(rgb: Image, floor: NDArray[np.bool_], rng: Generator) -> Image:
    """Each column, mirrored about the nearest edge of the floor above."""
    rows, columns = np.indices(floor.shape)
    edge = np.maximum.accumulate(np.where(floor, 0, rows), axis=0)
    return _blurred(rgb[np.maximum(2 * edge - rows, 0), columns], rng.uniform(1, 4))
