"""NaVILA's annotation files: for each decision, the instruction, the answer, and the frames until then."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePosixPath

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from mobile_vla.core.command_parser import UnreadableCommand, parse_command
from mobile_vla.core.commands import SPEED, Command
from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.settings import first_fault
from mobile_vla.data.formats.base import Format, Item, Stored, check_length, image_files, json_rows
from mobile_vla.data.labelling import STEP_M
from mobile_vla.data.options import ReadOptions

PERIOD_S = STEP_M / SPEED
"""A step forward and a step of turning both take this long."""
_HEAD_BYTES = 2**16


class _Annotation(BaseModel):
    video_id: str = Field(pattern=r"^.+-\d+$")
    q: str
    a: str
    frames: list[str] = Field(min_length=1)


def _claims(path: Path) -> bool:
    if path.suffix.lower() not in (".json", ".jsonl") or not path.is_file():
        return False
    with path.open("rb") as file:
        return b'"video_id"' in file.read(_HEAD_BYTES)


def frame_paths(folder: Path, frames: Sequence[str]) -> list[Path]:
    for frame in map(PurePosixPath, frames):
        if frame.is_absolute() or ".." in frame.parts:
            raise DataError(f"its frame {frame} is outside the annotation file's folder. Use paths within that.")
    return [folder / frame for frame in frames]


def _items(path: Path, name: str, options: ReadOptions) -> Iterator[Item]:
    episodes = defaultdict(list)
    for number, row in enumerate(json_rows(path), 1):
        try:
            annotation = _Annotation.model_validate(row)
        except ValidationError as error:
            raise DataError(
                f"entry {number} must have a video_id such as 12-0, q, a and a list of frames "
                f"({first_fault(error.errors())})."
            ) from error
        episodes[f"{name}/{annotation.video_id.rpartition('-')[0]}"].append(annotation)
    for episode, annotations in episodes.items():
        yield Item(episode, partial(_read, path.parent, episode, annotations))


def _read(folder: Path, name: str, annotations: Sequence[_Annotation]) -> Stored:
    """Each command is spread over the frames until the next. Repeats of a decision count once."""
    last = max(annotations, key=lambda each: len(each.frames))
    check_length(len(last.frames))
    commands: dict[int, Command] = {}
    for each in annotations:
        try:
            command = parse_command(each.a)
        except UnreadableCommand as error:
            raise DataError(f"{each.video_id}: {error}") from error
        now = len(each.frames) - 1
        if (each.q, each.frames, command) != (last.q, last.frames[: now + 1], commands.setdefault(now, command)):
            raise DataError(f"{each.video_id} and {last.video_id} disagree in their instruction, frames or answer.")
    starts, actions = sorted(commands), np.zeros((len(last.frames), 3), np.float32)
    for start, stop in pairwise(starts):
        actions[start:stop] = np.multiply(commands[start].twist, commands[start].duration_s / PERIOD_S / (stop - start))
    actions[-1] = commands[starts[-1]].twist
    images = image_files(frame_paths(folder, last.frames)[starts[0] :])
    return Stored(Episode(name, images, actions[starts[0] :], last.q, "si", PERIOD_S))


FORMAT = Format("NaVILA's annotation files", _claims, _items)
