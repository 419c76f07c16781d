"""The steps of some footage, from its pictures alone. It works a part at a time, so memory is flat and it resumes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np
from pydantic import TypeAdapter

from mobile_vla.core.errors import InputError
from mobile_vla.core.files import staged
from mobile_vla.core.images import Image
from mobile_vla.core.progress import progress
from mobile_vla.video.footage import Footage, Frame
from mobile_vla.video.number_files import read_numbers
from mobile_vla.video.reconstruction import Reconstruction
from mobile_vla.video.scale import Scale, metric_steps
from mobile_vla.video.steps import Step
from mobile_vla.video.tracking import Tracker

DARK, CUT, LOST = "too dark", "a scene cut", "tracking was lost"
_PART_STEPS = 200
_FEWEST_FRAMES = 5
_DARKEST = 30
"""For the brightest twentieth of a frame, out of 255."""
_USUAL_FOV = math.radians(68)
"""Of a phone's main camera, across the longer side."""


@dataclass(frozen=True)
class Lens:
    """In the pixels of the footage's frames."""

    focal: float
    centre: tuple[float, float]
    known: bool

    @staticmethod
    def of(footage: Footage, intrinsics: Path | None, fov_degrees: float | None) -> "Lens":
        height, width = footage.size
        middle = (width - 1) / 2, (height - 1) / 2
        if intrinsics is None and fov_degrees is None:
            return Lens(max(height, width) / 2 / math.tan(_USUAL_FOV / 2), middle, known=False)
        if intrinsics is None:
            return Lens(width / 2 / math.tan(math.radians(fov_degrees or 0) / 2), middle, known=True)
        matrix, shrink = read_numbers(intrinsics, 3, "a 3 x 3 camera matrix"), width / footage.source_size[1]
        centre = shrink * matrix[:2, 2]
        if len(matrix) != 3 or matrix[0, 0] <= 0 or (np.abs(centre - middle) > 0.3 * np.array(middle)).any():
            raise InputError(
                f"{intrinsics} is not the 3 x 3 camera matrix, in pixels, of upright frames of "
                f"{footage.source_size[1]}x{footage.source_size[0]}. Mend it, or leave it out."
            )
        return Lens(float(shrink * matrix[0, 0]), (float(centre[0]), float(centre[1])), known=True)


@dataclass(frozen=True)
class _Part:
    steps: list[Step]
    focal: float


def estimate_steps(footage: Footage, lens: Lens, scale: Scale, folder: Path) -> list[Step]:
    """One for each frame but the last. Finished parts are kept in `folder`, and are not worked out again."""
    frames, codec = iter(progress(footage.frames(), "Following the camera", len(footage))), TypeAdapter(_Part)
    steps: list[Step] = []
    focal, last = lens.focal, next(frames).load()
    while len(steps) < len(footage) - 1:
        count, path = min(_PART_STEPS, len(footage) - 1 - len(steps)), folder / f"{len(steps):07d}.json"
        ends: list[Image] = []
        pictures = _pictures(islice(frames, count), len(steps) + count, ends, skipping=path.exists())
        if path.exists():
            part = codec.validate_json(path.read_bytes())
            list(pictures)
        else:
            part = _follow(chain([last], pictures), footage.times[len(steps) :], lens, focal, scale)
            with staged(path) as partial:
                partial.write_bytes(codec.dump_json(part))
        steps, focal, last = steps + part.steps, part.focal, ends[0]
    return steps


def _pictures(frames: Iterable[Frame], last: int, ends: list[Image], skipping: bool) -> Iterator[Image]:
    """The last is also put in `ends`, since the next part begins with it."""
    for frame in frames:
        if frame.number == last:
            ends.append(frame.load())
            yield ends[0]
        elif not skipping:
            yield frame.load()


def _follow(pictures: Iterator[Image], times: np.ndarray, lens: Lens, focal: float, scale: Scale) -> _Part:
    steps: list[Step] = []
    for run, fault in _runs(pictures, focal, np.array(lens.centre)):
        if len(run) >= _FEWEST_FRAMES:
            run.polish(lens.known)
            steps += metric_steps(run.bundle, scale, times[len(steps) :][: len(run)])
            focal = run.bundle.focal if len(run) > _PART_STEPS / 4 else focal
        else:
            steps += [Step(fault=LOST)] * (len(run) - 1)
        steps += [Step(fault=fault)] if fault else []
    return _Part(steps, focal)


def _runs(pictures: Iterator[Image], focal: float, centre: np.ndarray) -> Iterator[tuple[Reconstruction, str | None]]:
    """Frames that could be followed without a break, and what broke them off."""
    tracker, previous = Tracker(), next(pictures)
    run = Reconstruction(tracker.see(previous), focal, centre)
    for picture in pictures:
        sighting, dark = tracker.see(picture), _is_dark(picture) or _is_dark(previous)
        if dark or (wrong := run.extend(sighting)) is None:
            yield run, DARK if dark else CUT if _colours_differ(previous, picture) else LOST
            run = Reconstruction(sighting, focal, centre)
        else:
            tracker.forget(wrong)
        previous = picture
    yield run, None


def _is_dark(picture: Image) -> bool:
    return bool(np.percentile(picture[::6, ::6].max(axis=2), 95) < _DARKEST)


def _colours_differ(first: Image, second: Image) -> bool:
    counts = [cv2.calcHist([each], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for each in (first, second)]
    return cv2.compareHist(counts[0], counts[1], cv2.HISTCMP_BHATTACHARYYA) > 0.35
