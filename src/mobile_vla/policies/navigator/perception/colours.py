"""The basic colour terms. They overlap where light and shade make people disagree."""

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from mobile_vla.core.images import Image

# Ranges of hue in degrees, of saturation, and of value.
_GREY = ((0, 360), (0, 0.2), (0.2, 0.8))
_TERMS = {
    "red": ((-18, 14), (0.45, 1), (0.12, 1)),
    "orange": ((14, 42), (0.55, 1), (0.25, 1)),
    "yellow": ((42, 72), (0.35, 1), (0.25, 1)),
    "green": ((72, 175), (0.22, 1), (0.1, 1)),
    "blue": ((175, 255), (0.22, 1), (0.1, 1)),
    "purple": ((255, 318), (0.22, 1), (0.1, 1)),
    "pink": ((-50, 10), (0.15, 0.65), (0.55, 1)),
    "brown": ((8, 45), (0.25, 0.9), (0.12, 0.75)),
    "beige": ((20, 60), (0.1, 0.4), (0.5, 1)),
    "white": ((0, 360), (0, 0.18), (0.58, 1)),
    "grey": _GREY,
    "gray": _GREY,
    "black": ((0, 360), (0, 1), (0, 0.22)),
}
COLOURS = tuple(_TERMS)
_RANGES = np.array(list(_TERMS.values()), np.float32)


def colour_shares(pixels: Image) -> NDArray[np.float32]:
    """For each of COLOURS, the share of (N, 3) pixels that are called so."""
    hsv = np.asarray(PIL.Image.fromarray(pixels[None]).convert("HSV"))[0, :, None] / np.float32(255)
    low, high = _RANGES[..., 0], _RANGES[..., 1]
    hue = (360 * hsv[..., 0] - low[:, 0]) % 360 <= high[:, 0] - low[:, 0]
    rest = ((hsv[..., 1:] >= low[:, 1:]) & (hsv[..., 1:] <= high[:, 1:])).all(axis=2)
    return (hue & rest).mean(axis=0, dtype=np.float32)
