"""A planner's samples: a weighted mix of next commands, descriptions of routes, and questions about pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mobile_vla.core.commands import Command
from mobile_vla.core.episode import FIRST_THING
from mobile_vla.core.errors import DataError
from mobile_vla.core.windows import since_the_start
from mobile_vla.data.labelling import STOPS
from mobile_vla.data.questions import Question
from mobile_vla.training.action_samples import draw_lesson
from mobile_vla.training.cache import ArrayStore
from mobile_vla.training.config import Mix
from mobile_vla.training.corpus import Corpus, Stretch

_DESCRIBE = "Describe the route."
_THIRDS = ("On the left.", "Straight ahead.", "On the right.")


@dataclass(frozen=True)
class AnswerBatch:
    frames: Tensor
    """(samples * window, ...) cached features"""
    questions: Sequence[str]
    answers: Sequence[Command | str]


@dataclass(frozen=True)
class Exchange:
    digest: str
    first: int
    now: int
    """The planner is shown the frames from `first` until this one."""
    question: str
    answer: Command | str


def check_moves(corpus: Corpus, mix: Mix) -> None:
    """Refuses a set from which a planner would learn no move."""

    def sources(stretches: Sequence[Stretch]) -> set[str]:
        return {
            "simulated" if each.record.origin else "recorded"
            for each in stretches
            if any(command and command.kind != "stop" for command in each.record.commands[0][each.start : each.stop])
        }

    if not (moving := sources(corpus.training)) or not sources(corpus.validation):
        raise DataError(
            "Too few episodes move as far as 25 cm or 15 degrees to train on and to validate with. Record more."
        )
    if not any(getattr(mix, source) for source in moving):
        raise DataError(f"No command would be learned, since mix.{min(moving)} is zero. Give it a weight.")


class AnswerSamples:
    """Each sample is drawn afresh, so that the weights hold in every batch, however much there is of each kind."""

    def __init__(
        self,
        stretches: Sequence[Stretch],
        questions: Sequence[Question],
        mix: Mix,
        store: ArrayStore,
        masks: ArrayStore,
        window: int,
        device: torch.device,
    ) -> None:
        self._store, self._window, self._device = store, window, device
        moments = [
            (stretch, frame)
            for stretch in stretches
            for frame in range(stretch.start, stretch.stop)
            if (command := stretch.record.commands[0][frame])
            for _ in range(STOPS if command.kind == "stop" else 1)
        ]
        whole = [each for each in stretches if each.start == 0 and each.record.lessons[0].arrived[each.stop - 1]]
        tasks: list[tuple[float, Sequence[object], Callable[..., Exchange]]] = [
            (mix.simulated, [each for each in moments if each[0].record.origin], _next_command),
            (mix.recorded, [each for each in moments if not each[0].record.origin], _next_command),
            (mix.describing, whole, _description),
            (mix.scene, [each for each in moments if each[0].record.things], partial(_whereabouts, masks)),
            (mix.questions, questions, _own_question),
        ]
        self._tasks = [task for task in tasks if task[0] and task[1]]
        self.frames = len(moments)

    def __len__(self) -> int:
        return self.frames

    def draw(self, rng: Generator) -> Exchange:
        weights = np.array([weight for weight, _, _ in self._tasks])
        _, pool, ask = self._tasks[rng.choice(len(weights), p=weights / weights.sum())]
        return ask(pool[int(rng.integers(len(pool)))], rng)

    def batch(self, indices: Sequence[int], rng: Generator) -> AnswerBatch:
        drawn = [self.draw(rng) for _ in indices]
        frames = [
            self._store.read(each.digest, frame, frame + 1)
            for each in drawn
            for frame in each.first + since_the_start(each.now - each.first, self._window)
        ]
        questions, answers = [each.question for each in drawn], [each.answer for each in drawn]
        return AnswerBatch(torch.cat(frames).to(self._device), questions, answers)


def _next_command(moment: tuple[Stretch, int], rng: Generator) -> Exchange:
    (stretch, frame), record = moment, moment[0].record
    number = next(each for each in (draw_lesson(record, rng), 0) if record.commands[each][frame])
    command = record.commands[number][frame]
    assert command
    return Exchange(record.entry.digest, stretch.start, frame, record.lessons[number].instruction, command)


def _description(stretch: Stretch, rng: Generator) -> Exchange:
    return Exchange(stretch.record.entry.digest, 0, stretch.stop - 1, _DESCRIBE, stretch.record.lessons[0].instruction)


def _whereabouts(masks: ArrayStore, moment: tuple[Stretch, int], rng: Generator) -> Exchange:
    (stretch, frame), things = moment, moment[0].record.things or ()
    asked, digest = things[rng.integers(len(things))], stretch.record.entry.digest
    alike = [FIRST_THING + number for number, thing in enumerate(things) if thing == asked]
    cells = np.isin(masks.read(digest, frame, frame + 1)[0].numpy(), alike).sum(axis=0)
    shares = [third.sum() for third in np.array_split(cells, len(_THIRDS))]
    answer = _THIRDS[int(np.argmax(shares))] if cells.any() else "Out of view."
    return Exchange(digest, stretch.start, frame, f"Where is the {asked.colour} {asked.kind}?", answer)


def _own_question(question: Question, rng: Generator) -> Exchange:
    return Exchange(question.digest, 0, len(question.images) - 1, question.text, question.answer)
