"""A policy's map, drawn over the frame that it was made from."""

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from mobile_vla.core.images import Image

# No object is this colour.
_CYAN = np.array([0, 255, 255])


def with_grounding(rgb: Image, grounding: NDArray[np.float32] | None) -> Image:
    if grounding is None:
        return rgb
    spread = PIL.Image.fromarray(grounding.astype(np.float32)).resize(rgb.shape[1::-1], PIL.Image.Resampling.BILINEAR)
    tint = 0.55 * np.clip(np.asarray(spread), 0, 1)[..., None]
    return (rgb + tint * (_CYAN - rgb)).astype(np.uint8)
