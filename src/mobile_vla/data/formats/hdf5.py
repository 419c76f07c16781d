"""HDF5 episodes: our own, plain ones, and every layout that Mobile VLA's collectors write."""

import math
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.images import Image, LazyFrames, check_size, decode_image
from mobile_vla.core.motion import Units
from mobile_vla.data.episode_file import is_episode_file, read_episode
from mobile_vla.data.formats.base import (
    Format,
    Stored,
    check_length,
    refuse_placeholder,
    single,
    typical_period,
)
from mobile_vla.data.instruction_tables import EDITS, INDEX, LABELLER_NOTE, edited_instruction, listed_instruction
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.splits import DIGEST_NOTE

_BLOCK_BYTES, _BLOCK_FRAMES = 16 * 2**20, 32
_PERIOD_S, _DASHBOARD_PERIOD_S = 0.4, 1 / 6


def _read(path: Path, name: str, options: ReadOptions) -> Stored:
    refuse_placeholder(path)
    try:
        file = h5py.File(path, locking=False)
    except OSError as error:
        cause = "it is cut short" if "truncated" in str(error) else "it is not an HDF5 file"
        raise DataError(f"{cause}. Copy it again.") from error
    with file:
        if not is_episode_file(file):
            return _read_foreign(file, path, name, options)
        episode = read_episode(file, name)
    edited = edited_instruction(path)
    if edited and edited != episode.instruction and not episode.lessons:
        episode = replace(episode, instruction=edited, notes={**episode.notes, LABELLER_NOTE: f"edited in {EDITS}"})
    return Stored(episode)


def _read_foreign(file: h5py.File, path: Path, name: str, options: ReadOptions) -> Stored:
    images_key = _first_key(file, "images", "observations/images")
    images, actions = file[images_key], file[_first_key(file, "actions_exec", "actions_scaled", "actions")]
    _check_shapes(images, actions)
    kept = _without_markers(file, len(images))
    timestamps = file["timestamps"][:].astype(float).ravel() if "timestamps" in file else None
    if timestamps is not None and len(timestamps) != len(images):
        raise DataError(f"it has {len(images)} frames but {len(timestamps)} timestamps.")
    period_s = float(file.attrs.get("period_s", _DASHBOARD_PERIOD_S if "cx_position" in file.attrs else _PERIOD_S))

    per_block = min(max(_BLOCK_BYTES // math.prod(images.shape[1:]), 1), _BLOCK_FRAMES)
    modified_ns = path.stat().st_mtime_ns

    def load(index: int) -> Image:
        offset = kept[index] % per_block
        frame = _read_block(path.absolute(), modified_ns, images_key, kept[index] - offset, per_block)[offset]
        return frame.copy() if frame.ndim == 3 else decode_image(frame.tobytes())

    driven = file["policy_driven"][:] if "policy_driven" in file else np.full(len(images), "session_id" in file.attrs)
    episode = Episode(
        name=name,
        images=LazyFrames(len(kept), load),
        actions=np.pad(actions[:].astype(np.float32), ((0, 0), (0, 3 - actions.shape[1])))[kept],
        instruction=_instruction(file) or listed_instruction(path, INDEX),
        units=options.units or _units(file),
        period_s=period_s if "period_s" in file.attrs else typical_period(timestamps, options, period_s),
        timestamps=None if timestamps is None else timestamps[kept],
        policy_driven=driven[kept] if driven.any() else None,
        notes={DIGEST_NOTE: _text(file.attrs[DIGEST_NOTE])} if DIGEST_NOTE in file.attrs else {},
    )
    from_opencv = "action_event_types" in file or "actions_exec" in file or "action_space" in file.attrs
    swapped_jpeg = images_key != "images" and "jpeg" in (
        _text(each.attrs.get("format", "")) for each in (file, images, images.parent)
    )
    return Stored(episode, bgr=(from_opencv or swapped_jpeg) and "session_id" not in file.attrs)


@lru_cache(maxsize=8)
def _read_block(path: Path, modified_ns: int, key: str, start: int, frames: int) -> Any:
    """Opening the file costs more than reading a small frame, and holding thousands open is not allowed."""
    with h5py.File(path, locking=False) as file:
        return file[key][start : start + frames]


def _first_key(file: h5py.File, *keys: str) -> str:
    for key in keys:
        if isinstance(file.get(key), h5py.Dataset):
            return key
    raise DataError(f"it has no dataset called {' or '.join(keys)}, but holds: {', '.join(file) or 'nothing'}.")


def _check_shapes(images: h5py.Dataset, actions: h5py.Dataset) -> None:
    if images.ndim == 4 and images.shape[3] == 3 and images.dtype == np.uint8:
        check_size(*images.shape[1:3])
    elif images.ndim != 1 or h5py.check_vlen_dtype(images.dtype) != np.uint8:
        raise DataError(f"its images are {images.dtype} {images.shape}, not uint8 (T, height, width, 3) or JPEG.")
    check_length(len(images))
    if actions.ndim != 2 or actions.shape[1] not in (2, 3):
        raise DataError(f"its actions have shape {actions.shape}, not (T, 2) or (T, 3).")
    if len(actions) != len(images):
        raise DataError(f"it has {len(images)} frames but {len(actions)} actions.")


def _without_markers(file: h5py.File, frames: int) -> list[int]:
    """`episode_start` is no decision to stop. Of the `stop_inject` copies, the first stays as the arrival."""
    if "action_event_types" not in file:
        return list(range(frames))
    events = [_text(event) for event in file["action_event_types"][:]]
    if len(events) != frames:
        raise DataError(f"it has {frames} frames but {len(events)} event types.")
    repeated = [event == before == "stop_inject" for before, event in zip(["", *events], events, strict=False)]
    return [index for index, event in enumerate(events) if event != "episode_start" and not repeated[index]]


def _text(value: Any) -> str:
    first = next(iter(np.ravel(value)), "")
    return first.decode() if isinstance(first, bytes) else str(first)


def _units(file: h5py.File) -> Units:
    stated = _text(file.attrs.get("units", "joystick"))
    if stated.lower() not in get_args(Units):
        raise DataError(f"its units are {stated!r}. Give --units si, for m/s and rad/s, or --units joystick.")
    return "si" if stated.lower() == "si" else "joystick"


def _instruction(file: h5py.File) -> str:
    stored = [file["language_instruction"][()]] if "language_instruction" in file else []
    stored += [file.attrs.get("language_instruction", ""), file.attrs.get("instruction", "")]
    return next((text for text in map(_text, stored) if text.strip()), "")


FORMAT = Format(
    "HDF5 episodes (.h5)",
    lambda path: path.suffix.lower() in (".h5", ".hdf5") and not path.is_dir(),
    single(_read),
)
