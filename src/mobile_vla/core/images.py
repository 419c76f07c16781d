"""Image preparation. Training and driving both call these functions, and neither needs torch for it."""

import io
from collections.abc import Callable, Sequence
from typing import overload

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from mobile_vla.core.errors import InputError

Image = NDArray[np.uint8]
"""(height, width, 3), RGB."""

MAX_PIXELS = 4096 * 4096


def check_size(height: int, width: int) -> None:
    if not 0 < height * width <= MAX_PIXELS:
        raise InputError(f"An image of {width}x{height} pixels is outside the limit of 1 to {MAX_PIXELS:,} pixels.")


def check_rgb(rgb: Image) -> None:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        found = f"{rgb.dtype} {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
        raise InputError(f"A frame must be a uint8 array of shape (height, width, 3) in RGB order, not {found}.")
    check_size(*rgb.shape[:2])


def squash(rgb: Image, size: tuple[int, int]) -> Image:
    """Resize to (height, width) with anti-aliasing, cropping nothing."""
    check_rgb(rgb)
    return np.asarray(PIL.Image.fromarray(rgb).resize(size[::-1], PIL.Image.Resampling.BILINEAR))


def encode_jpeg(rgb: Image, quality: int = 92) -> bytes:
    check_rgb(rgb)
    buffer = io.BytesIO()
    # Chroma subsampling would wash the colour out of a distant object, and the colour may be its name.
    PIL.Image.fromarray(rgb).save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()


def decode_image(data: bytes) -> Image:
    """JPEG or PNG bytes. The size is checked before the pixels are decoded."""
    try:
        with PIL.Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as picture:
            check_size(picture.height, picture.width)
            return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))
    except PIL.UnidentifiedImageError as error:
        raise InputError("The image is neither JPEG nor PNG.") from error
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"The image cannot be decoded: {error}") from error


class LazyFrames(Sequence[Image]):
    """Frames that are decoded when asked for, so that a long episode takes little memory."""

    def __init__(self, count: int, load: Callable[[int], Image]) -> None:
        self._count, self._load = count, load

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> "LazyFrames": ...
    def __getitem__(self, index: int | slice) -> "Image | LazyFrames":
        chosen = range(self._count)[index]
        if isinstance(chosen, range):
            return LazyFrames(len(chosen), lambda position: self._load(chosen[position]))
        return self._load(chosen)


class JpegFrames(LazyFrames):
    """Frames held as JPEG files. Writing them to an episode file loses nothing more."""

    def __init__(self, jpegs: Sequence[bytes]) -> None:
        super().__init__(len(jpegs), lambda index: decode_image(jpegs[index]))
        self.jpegs = jpegs
