"""Upright frames from a photo, a folder of pictures, a video or a webcam."""

import math
import re
import time
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps

from mobile_vla.core.errors import DataError, InputError, SetupError
from mobile_vla.core.extras import require_extra
from mobile_vla.core.images import Image

_PHOTOS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
_LONGEST_SIDE = 1024
_FILM_DIAGONAL_MM = math.hypot(36, 24)
_WEBCAM_SETTLING_FRAMES = 5
"""A webcam's first frames are dark, until it has set its exposure."""


@dataclass(frozen=True, eq=False)
class Shot:
    name: str
    rgb: Image
    time_s: float | None = None
    """None for a photo, which has no history."""
    fov_deg: float | None = None
    """Across the upright picture, where the file gives the lens."""


@dataclass(frozen=True)
class Source:
    kind: Literal["photo", "folder", "video", "webcam"]
    location: str
    fps: float | None = None
    """Of a folder whose pictures are the frames of a film."""

    @staticmethod
    def named(location: str, fps: float | None = None) -> "Source":
        path = Path(location)
        if not path.exists() and not re.fullmatch("[0-9]{1,3}", location):
            raise DataError(
                f"{location} does not exist. Give a photo, a folder, a video, or a camera's number as in 0."
            )
        if path.suffix.lower() in (".heic", ".heif"):
            raise DataError(f"{location} is a HEIC photo, which cannot be read. Export it as JPEG.")
        if fps is not None and not (path.is_dir() and 0 < fps < math.inf):
            raise InputError("--fps is the rate of a folder's pictures. It needs a folder, and a number above 0.")
        if path.is_dir():
            return Source("folder", location, fps)
        if not path.exists():
            return Source("webcam", location)
        return Source("photo" if path.suffix.lower() in _PHOTOS else "video", location)

    def shots(self, period_s: float) -> Generator[Shot, None, None]:
        """What has a rate is thinned to one frame in each period."""
        path = Path(self.location)
        if self.kind == "photo":
            yield read_photo(path)
        elif self.kind == "folder":
            yield from _folder_shots(path, self.fps, period_s)
        elif self.kind == "video":
            yield from _video_shots(path, period_s)
        else:
            yield from _webcam_shots(int(self.location), period_s)


def read_photo(path: Path, time_s: float | None = None) -> Shot:
    try:
        with PIL.Image.open(path) as file:
            focal_mm = file.getexif().get_ifd(PIL.ExifTags.IFD.Exif).get(PIL.ExifTags.Base.FocalLengthIn35mmFilm)
            if file.mode.startswith(("I", "F")):
                raise DataError(f"{path} has one deep channel, as a depth image does. Give a colour photo.")
            file.draft("RGB", (_LONGEST_SIDE, _LONGEST_SIDE))
            picture = PIL.ImageOps.exif_transpose(file).convert("RGB")
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise DataError(f"{path} cannot be read ({error}). Copy it again, or save it as JPEG or PNG.") from error
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    fov_deg = None
    if isinstance(focal_mm, int) and focal_mm > 0:
        # The equivalent focal length is the one that gives the same diagonal angle on 35 mm film.
        width_mm = _FILM_DIAGONAL_MM * picture.width / math.hypot(*picture.size)
        fov_deg = math.degrees(2 * math.atan(width_mm / 2 / focal_mm))
    return Shot(path.name, np.array(picture), time_s, fov_deg)


def _first_of_each_period(times_s: Iterable[float], period_s: float) -> set[int]:
    periods = np.floor(np.fromiter(times_s, float) / period_s + 0.01)
    return set(np.unique(periods, return_index=True)[1].tolist())


def _folder_shots(folder: Path, fps: float | None, period_s: float) -> Iterable[Shot]:
    paths = [each for each in folder.iterdir() if each.suffix.lower() in _PHOTOS and not each.name.startswith(".")]
    if not paths:
        raise DataError(f"{folder} holds no pictures. Give the folder that the JPEG or PNG files themselves are in.")
    paths.sort(key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(20), each.name))
    if fps is None:
        return map(read_photo, paths)
    kept = _first_of_each_period(np.arange(len(paths)) / fps, period_s)
    return (read_photo(paths[index], index / fps) for index in sorted(kept))


def _video_shots(path: Path, period_s: float) -> Iterable[Shot]:
    require_extra("video", "Reading a video", "av")
    from mobile_vla.video.footage import Footage

    footage = Footage(path)
    kept = _first_of_each_period(footage.times, period_s)
    for frame in footage.frames():
        if frame.number in kept:
            time_s = float(footage.times[frame.number])
            yield Shot(f"{time_s:.1f} s", frame.load(), time_s)


def _webcam_shots(number: int, period_s: float) -> Iterable[Shot]:
    require_extra("video", "Reading a camera", "cv2")
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(number)
    try:
        if not capture.isOpened():
            raise SetupError(
                f"Camera {number} cannot be opened. Check that it is plugged in and that no other program uses it, "
                "or try another number."
            )
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        for _ in range(_WEBCAM_SETTLING_FRAMES):
            capture.grab()
        started_s = due_s = time.monotonic()
        while True:
            # Frames that queued up while the policy thought are old, and are dropped.
            while capture.grab() and time.monotonic() < due_s:
                pass
            read, bgr = capture.read()
            if not read:
                raise SetupError(f"Camera {number} has stopped sending pictures. Check its cable.")
            now_s = time.monotonic()
            due_s = now_s + period_s
            yield Shot(f"{now_s - started_s:.1f} s", np.ascontiguousarray(bgr[..., ::-1]), now_s - started_s)
    finally:
        capture.release()
