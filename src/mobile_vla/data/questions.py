"""Files of questions about pictures, with their answers. They are laid out as NaVILA's annotation files are."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from mobile_vla.core.errors import DataError, MobileVLAError
from mobile_vla.core.images import Image
from mobile_vla.core.instructions import MAX_INSTRUCTION_LENGTH, clean_instruction
from mobile_vla.core.settings import first_fault
from mobile_vla.core.windows import since_the_start
from mobile_vla.data.formats.base import image_files, json_rows
from mobile_vla.data.formats.navila import frame_paths


class _Entry(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    q: str
    a: str = Field(min_length=1, max_length=MAX_INSTRUCTION_LENGTH)
    frames: list[str] = Field(min_length=1)


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    images: Sequence[Image]
    digest: str
    """Of the pictures."""


def read_questions(path: Path, most_frames: int) -> list[Question]:
    """Of a longer list of frames, `most_frames` are kept, evenly spread. Every picture is checked."""
    try:
        rows = json_rows(path)
    except ValueError as error:
        raise DataError(f"{path} is neither a JSON list nor JSON lines in UTF-8 ({error}). Save it as one.") from error
    if not rows:
        raise DataError(f"{path} holds no questions. Add some, or leave it out.")
    questions = []
    for number, row in enumerate(rows, 1):
        try:
            questions.append(_question(_Entry.model_validate(row), path.parent, most_frames))
        except ValidationError as error:
            cause = first_fault(error.errors())
            raise DataError(f"{path}: entry {number} must have q, a and a list of frames ({cause}).") from error
        except (MobileVLAError, OSError) as error:
            raise DataError(f"{path}: entry {number}: {error}") from error
    return questions


def _question(entry: _Entry, folder: Path, most_frames: int) -> Question:
    paths = frame_paths(folder, entry.frames)
    images = image_files([paths[each] for each in since_the_start(len(paths) - 1, min(len(paths), most_frames))])
    digest = hashlib.blake2b(b"".join(image.tobytes() for image in images), digest_size=12).hexdigest()
    return Question(clean_instruction(entry.q), entry.a, images, f"question-{digest}")
