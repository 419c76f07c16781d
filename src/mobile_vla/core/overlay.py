"""A policy's heatmaps, drawn over the frame that they were made from."""

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from mobile_vla.core.images import Image
from mobile_vla.core.policy import Decision

# No object is this colour.
_CYAN = np.array([0, 255, 255])
_GREEN = np.array([60, 220, 0])


def with_grounding(rgb: Image, grounding: NDArray[np.float32] | None) -> Image:
    """Tints cyan what the instruction names."""
    return _tinted(rgb, grounding, _CYAN, 0.55)


def with_floor(rgb: Image, floor: NDArray[np.float32] | None) -> Image:
    """Tints the free floor green."""
    return _tinted(rgb, floor, _GREEN, 0.35)


def with_heatmaps(rgb: Image, decision: Decision) -> Image:
    """The floor and the named object, as far as the decision has them."""
    return with_grounding(with_floor(rgb, decision.floor), decision.grounding)


def _tinted(rgb: Image, heatmap: NDArray[np.float32] | None, colour: NDArray[np.integer], strength: float) -> Image:
    if heatmap is None:
        return rgb
    spread = PIL.Image.fromarray(heatmap.astype(np.float32)).resize(rgb.shape[1::-1], PIL.Image.Resampling.BILINEAR)
    tint = strength * np.clip(np.nan_to_num(np.asarray(spread)), 0, 1)[..., None]
    return (rgb + tint * (colour - rgb)).astype(np.uint8)
