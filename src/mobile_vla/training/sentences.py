"""The instructions of a run, each read once, and grouped by what they mean."""

from collections.abc import Hashable, Iterable

import torch
from numpy.random import Generator
from torch import Tensor

from mobile_vla.core.episode import Lesson
from mobile_vla.core.errors import UnreadableInstruction
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress
from mobile_vla.models.encoder import Eyes

_WORDINGS_KEPT = 64
_BATCH = 64


def _meaning(lesson: Lesson) -> Hashable:
    return (lesson.target, lesson.side) if lesson.target else lesson.instruction


class Sentences:
    """Drawing any wording of a lesson's meaning keeps a sentence from giving away its episode."""

    def __init__(self, encoder: Eyes) -> None:
        self._encoder = encoder
        self._wordings: dict[Hashable, list[str]] = {}
        self._read: dict[str, Tensor] = {}

    def add(self, lessons: Iterable[Lesson], only_new_meanings: bool = False) -> None:
        for lesson in lessons:
            wordings = self._wordings.setdefault(_meaning(lesson), [])
            has_room = len(wordings) < (1 if only_new_meanings else _WORDINGS_KEPT)
            if has_room and (wording := self._wording_of(lesson)) not in wordings:
                wordings.append(wording)
        wanted = {wording for wordings in self._wordings.values() for wording in wordings}
        unread = sorted(wanted - self._read.keys(), key=lambda sentence: (len(sentence), sentence))
        batches = [unread[start : start + _BATCH] for start in range(0, len(unread), _BATCH)]
        rows = parallel_map(torch.no_grad()(self._encoder.read), batches)
        for batch, texts in zip(batches, progress(rows, "Reading instructions", len(batches)), strict=True):
            self._read.update(zip(batch, texts, strict=True))

    def _wording_of(self, lesson: Lesson) -> str:
        """The simulator may say a bare "cup", which an encoder that reads by rule refuses. Its target is known."""
        try:
            self._encoder.wording.ids(lesson.instruction)
        except UnreadableInstruction:
            if not lesson.target or lesson.side:
                raise
            return " ".join(filter(None, ("go to the", lesson.target.colour, lesson.target.kind or "thing")))
        return lesson.instruction

    def draw(self, lesson: Lesson, rng: Generator) -> Tensor:
        wordings = self._wordings[_meaning(lesson)]
        return self._read[wordings[rng.integers(len(wordings))]]
