"""What a reader gives: episodes as its format stores them. `data.conforming` applies the user's options."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import MAX_FRAMES, Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.images import Image, LazyFrames, decode_image
from mobile_vla.data.options import ReadOptions

_LONGEST_PERIOD_S = 10.0
_TURNING = re.compile("yaw|steer|angl|angular|omega|theta|turn|^w$|^w?z$", re.IGNORECASE)
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Stored:
    episode: Episode
    bgr: bool = False
    """Whether its frames are, as far as the format says, in blue-green-red order."""


@dataclass(frozen=True)
class Item:
    """One episode, not yet read, so that a fault in it need not stop the others."""

    name: str
    load: Callable[[], Stored]


@dataclass(frozen=True)
class Format:
    description: str
    claims: Callable[[Path], bool]
    """Whether a file or folder is one recording, or one set, in this format."""
    items: Callable[[Path, str, ReadOptions], Iterable[Item]]
    """Takes the path, and the name that it goes by within the source."""


def single(
    read: Callable[[Path, str, ReadOptions], Stored],
) -> Callable[[Path, str, ReadOptions], Iterable[Item]]:
    """`Format.items` for a format that holds one episode in each path."""
    return lambda path, name, options: [Item(name, lambda: read(path, name, options))]


def refuse_placeholder(path: Path) -> None:
    """Names the two commonest reasons why a file is not what it is called."""
    with path.open("rb") as file:
        head = file.read(len(_LFS_POINTER))
    if head == _LFS_POINTER:
        raise DataError(f"{path}: it is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.")
    if not head:
        raise DataError(f"{path}: it is empty. Copy it again.")


def json_rows(path: Path) -> list[Any]:
    """A JSON list, or JSON lines."""
    text = path.read_text(encoding="utf-8-sig")
    return json.loads(text) if text.lstrip().startswith("[") else _parsed_lines(text, path)


def json_lines(path: Path) -> list[Any]:
    return _parsed_lines(path.read_text(encoding="utf-8-sig"), path)


def _parsed_lines(text: str, path: Path) -> list[Any]:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise DataError(
                f"{path}, line {number}, is cut short or is not JSON ({error.msg}). Mend that line."
            ) from error
    return rows


def pick_one(what: str, option: str, choices: Collection[str], chosen: str | None) -> str:
    if chosen is None and len(choices) == 1:
        return next(iter(choices))
    if chosen not in choices:
        found = f"it has no {what} {chosen}" if chosen else f"it has more than one {what}"
        raise DataError(f"{found}. Give {option} with one of: {', '.join(sorted(choices))}.")
    return str(chosen)


def refuse_unread_turning(unread: Iterable[str]) -> None:
    """For a recording with no column for yaw, whose turns would otherwise be lost without a word."""
    for column in filter(_TURNING.search, unread):
        raise DataError(
            f"it has no angular_z, but has {column}. Give --column angular_z={column}, or remove that column."
        )


def check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise DataError(f"it has {frames:,} frames, and the limit is {MAX_FRAMES:,}. Cut it into shorter episodes.")


def image_files(paths: list[Path]) -> LazyFrames:
    def load(index: int) -> Image:
        refuse_placeholder(paths[index])
        return decode_image(paths[index].read_bytes())

    return LazyFrames(len(paths), load)


def typical_period(timestamps: NDArray[np.float64] | None, options: ReadOptions, usual: float | None = None) -> float:
    """What the user says, else the median interval, else what is `usual` for the format."""
    if options.fps:
        return 1 / options.fps
    if timestamps is not None and len(timestamps) > 1:
        median = np.median(np.diff(timestamps))
        if not 0 < median <= _LONGEST_PERIOD_S:
            raise DataError(f"its timestamps are {median:g} apart, so they are rounded or not in seconds. Give --fps.")
        return float(f"{median:.6g}")
    if usual is None:
        raise DataError("it does not say how fast it was recorded. Give --fps.")
    return usual
