"""The frames of a video file or of a folder of pictures, upright, one at a time."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
import PIL.Image
import PIL.ImageOps

from mobile_vla.core.errors import DataError, InputError
from mobile_vla.core.images import Image, check_size, squash

RATE_HZ = 10.0
"""Faster footage is thinned to this."""
LONGEST_SIDE = 540
LONGEST_S = 4 * 3600.0
_PICTURES = (".jpg", ".jpeg", ".png")
_FEWEST_FRAMES = 5
_HLG = 18
"""The code of ITU-T H.273 for the high dynamic range in which phones film."""
_BT2020_TO_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f4")


@dataclass(frozen=True)
class Frame:
    number: int
    """Among the frames that are kept."""
    load: Callable[[], Image]
    """Valid until the next frame is asked for. It gives at most LONGEST_SIDE pixels a side."""


class Footage:
    """Opening it reads the whole file without decoding it, so that damage shows before any long work."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        """`fps` is the rate of a folder's pictures. Without it they are all kept, and taken as RATE_HZ."""
        self.path, self._pictures = path, _pictures_in(path) if path.is_dir() else None
        if self._pictures is None and fps:
            raise InputError(f"{path} holds its own frame times. --fps is for folders of pictures.")
        self.timed = self._pictures is None or fps is not None
        if self._pictures is None:
            self._stamps, seconds = _frame_times(path)
        else:
            self._stamps, seconds = np.arange(len(self._pictures)), np.arange(len(self._pictures)) / (fps or RATE_HZ)
        self.source_frames = len(seconds)
        self.kept = np.unique(np.floor(seconds * RATE_HZ + 0.01), return_index=True)[1]
        """Which of the source's frames are kept."""
        self.times = seconds[self.kept]
        if len(self) < _FEWEST_FRAMES:
            raise DataError(f"{path} has only {len(self)} usable frames. Give a walk of a few seconds at least.")
        if self.times[-1] > LONGEST_S:
            raise DataError(f"{path} is longer than {LONGEST_S / 3600:g} hours. Cut it into parts.")
        self.source_size: tuple[int, int]
        """(height, width) of the upright source."""
        self.size = next(self.frames()).load().shape[:2]

    def __len__(self) -> int:
        return len(self.times)

    def frames(self) -> Iterator[Frame]:
        if self._pictures is not None:
            for number, index in enumerate(self.kept):
                yield Frame(number, partial(self._read_picture, self._pictures[index]))
            return
        numbers, count = {stamp: number for number, stamp in enumerate(self._stamps[self.kept].tolist())}, 0
        try:
            with av.open(str(self.path), metadata_errors="ignore") as container:
                stream = _video_stream(container, self.path)
                stream.thread_type = "AUTO"
                for frame in container.decode(stream):
                    if numbers.get(frame.pts) == count:
                        yield Frame(count, partial(self._convert, frame))
                        count += 1
        except av.FFmpegError as error:
            raise self._damage(count) from error
        if count < len(self):
            raise self._damage(count)

    def _damage(self, number: int) -> DataError:
        time_s = self.times[min(number, len(self) - 1)]
        return DataError(f"{self.path} is damaged at {time_s:.1f} s. Copy it again, or cut it there.")

    def _convert(self, frame: av.VideoFrame) -> Image:
        quarters = round(frame.rotation / 90)
        self._check_size((frame.width, frame.height) if quarters % 2 else (frame.height, frame.width), self.path)
        height, width = _shrunk((frame.height, frame.width))
        rgb = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA").view(np.uint8)
        return np.ascontiguousarray(np.rot90(_from_hlg(rgb) if frame.color_trc == _HLG else rgb, quarters))

    def _read_picture(self, path: Path) -> Image:
        try:
            with PIL.Image.open(path) as picture:
                check_size(picture.height, picture.width)
                rgb = np.asarray(PIL.ImageOps.exif_transpose(picture).convert("RGB"))
        except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
            raise DataError(f"{path} cannot be read ({error}). Copy it again, or remove it.") from error
        self._check_size(rgb.shape[:2], path)
        return squash(rgb, _shrunk(rgb.shape[:2]))

    def _check_size(self, size: tuple[int, ...], path: Path) -> None:
        self.source_size = first = getattr(self, "source_size", (size[0], size[1]))
        if size != first:
            raise DataError(
                f"{path}: a frame is {size[1]}x{size[0]}, and the first {first[1]}x{first[0]}. Use one size."
            )


def _from_hlg(rgb: Image) -> Image:
    """As an ordinary camera would show it, by ITU-R BT.2100's curve with white at three quarters of the signal."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return (255 * ((light / light[191])[rgb] @ _BT2020_TO_709.T).clip(0, 1) ** (1 / 2.2)).round().astype(np.uint8)


def _shrunk(size: tuple[int, ...]) -> tuple[int, int]:
    scale = min(LONGEST_SIDE / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _pictures_in(folder: Path) -> list[Path]:
    """Numbers in names are in the order of their value, so 10 follows 9."""
    pictures = [each for each in folder.iterdir() if each.suffix.lower() in _PICTURES and not each.name.startswith(".")]
    if not pictures:
        raise DataError(f"{folder} holds no JPEG or PNG pictures. Give the folder that the frames themselves are in.")
    return sorted(pictures, key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(20), each.name))


def _video_stream(container: "av.container.InputContainer", path: Path) -> av.VideoStream:
    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            return stream
    raise DataError(f"{path} has no video stream. Give the film itself, as MP4 or MOV.")


def _frame_times(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's stamp in the file, and its seconds from the first, which phones do not space evenly."""
    if not path.is_file():
        raise DataError(f"{path} does not exist. Check the path.")
    try:
        with av.open(str(path), metadata_errors="ignore") as container:
            stream = _video_stream(container, path)
            packets = [
                (each.pts, each.is_discard) for each in container.demux(stream) if each.size and not each.is_corrupt
            ]
            promised, tick_s = stream.frames, float(stream.time_base or math.nan)
    except av.FFmpegError as error:
        raise DataError(f"{path} is cut off, or is not a video ({error.strerror}). Copy it again.") from error
    if len(packets) < promised:
        raise DataError(f"{path} is cut off: it holds {len(packets)} of its {promised} frames. Copy it again.")
    # Trimming on a phone hides frames, and leaves them in the file.
    stamps = np.array(sorted(stamp for stamp, hidden in packets if stamp is not None and not hidden), np.int64)
    return stamps, (stamps - stamps[:1]) * tick_s
