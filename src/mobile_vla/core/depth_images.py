"""Depth images as 16-bit PNG files of millimetres, in which 0 is unknown."""

import io
from collections.abc import Sequence
from typing import overload

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from mobile_vla.core.errors import InputError
from mobile_vla.core.images import check_size

Depth = NDArray[np.floating]
"""(height, width), in metres along the optical axis."""

_MOST_MILLIMETRES = 65534


def to_millimetres(depth: Depth) -> NDArray[np.uint16]:
    """What is too far for 16 bits becomes unknown."""
    rounded = np.round(depth * 1000)
    return np.where((rounded > 0) & (rounded <= _MOST_MILLIMETRES), rounded, 0).astype(np.uint16)


def to_metres(millimetres: NDArray[np.uint16]) -> NDArray[np.float32]:
    return np.where(millimetres <= _MOST_MILLIMETRES, millimetres, 0).astype(np.float32) / np.float32(1000)


def encode_png(millimetres: NDArray[np.uint16]) -> bytes:
    buffer = io.BytesIO()
    PIL.Image.fromarray(millimetres).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def decode_png(data: bytes) -> NDArray[np.uint16]:
    """The size is checked before the pixels are decoded."""
    try:
        with PIL.Image.open(io.BytesIO(data), formats=("PNG",)) as picture:
            check_size(picture.height, picture.width)
            if not picture.mode.startswith("I"):
                raise ValueError(f"its mode is {picture.mode}")
            return np.asarray(picture).astype(np.uint16)
    except PIL.UnidentifiedImageError as error:
        raise InputError("The depth image is not a PNG. Give one with a single channel of 16 bits.") from error
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"The depth image is not a whole PNG with a single channel of 16 bits: {error}") from error


class PngDepths(Sequence[Depth | None]):
    """Depth images that are decoded when asked for. A frame that has none has no bytes."""

    def __init__(self, pngs: Sequence[bytes]) -> None:
        self.pngs = pngs

    def __len__(self) -> int:
        return len(self.pngs)

    @overload
    def __getitem__(self, index: int) -> Depth | None: ...
    @overload
    def __getitem__(self, index: slice) -> "PngDepths": ...
    def __getitem__(self, index: int | slice) -> "Depth | PngDepths | None":
        if isinstance(index, slice):
            return PngDepths(self.pngs[index])
        return to_metres(decode_png(self.pngs[index])) if self.pngs[index] else None
