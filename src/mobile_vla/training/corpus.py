"""What training keeps in memory of its episodes: labels, and no pictures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import Episode, Lesson, Origin, Traits
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.core.motion import Units
from mobile_vla.core.policy import clean_instruction
from mobile_vla.core.progress import progress
from mobile_vla.data.splits import Entry, Span, Split, split_episodes
from mobile_vla.training.config import TrainConfig

_PERIOD_TOLERANCE = 1.15


@dataclass(frozen=True)
class Record:
    entry: Entry
    units: Units
    lessons: tuple[Lesson, ...]
    things: tuple[Traits, ...] | None
    """None where there are no masks."""
    origin: Origin | None


@dataclass(frozen=True)
class Stretch:
    """Frames `start` to `stop - 1` of a recording. Windows and chunks stay inside them."""

    record: Record
    start: int
    stop: int


class Corpus:
    def __init__(self, source: Iterable[Episode], config: TrainConfig) -> None:
        """`source` must give the same episodes each time that it is gone through."""
        self.source = source
        self.records = [_record(episode) for episode in progress(source, "Reading episodes")]
        entries = [record.entry for record in self.records]
        self.split: Split = split_episodes(entries, config.validation_share, config.test_share, config.seed)
        self.training, self.validation = (
            self._stretches(self.split.training),
            self._stretches(self.split.validation),
        )
        self.units, self.period_s = _common_units(self.records), _common_period(entries)

    def _stretches(self, spans: Sequence[Span]) -> list[Stretch]:
        by_name = {record.entry.name: record for record in self.records}
        stretches = [Stretch(by_name[span.episode], span.start, span.stop) for span in spans]
        usable = [each for each in stretches if each.record.lessons[0].valid[each.start : each.stop].any()]
        if not usable:
            raise DataError(
                "There are too few demonstrations to train on and to validate with: steps that a policy drove "
                "do not count. Record some that a person or the expert drives."
            )
        return usable

    def training_actions(self) -> NDArray[np.float32]:
        """(N, 3): every action that training imitates."""
        return np.concatenate(
            [
                lesson.actions[each.start : each.stop][lesson.valid[each.start : each.stop]]
                for each in self.training
                for lesson in each.record.lessons
            ]
        )


def _record(episode: Episode) -> Record:
    try:
        lessons = tuple(replace(each, instruction=clean_instruction(each.instruction)) for each in episode.teaching())
    except InputError as error:
        raise DataError(f"{episode.name}: {error} --instruction gives one to every episode.") from error
    things = episode.masks.things if episode.masks else None
    return Record(Entry.of(episode), episode.units, lessons, things, episode.origin)


def _common_units(records: Sequence[Record]) -> Units:
    examples = {record.units: record.entry.name for record in records}
    if len(examples) > 1:
        raise DataError(
            f"{examples['si']} is in m/s and rad/s, but {examples['joystick']} is in joystick units. "
            "Train on one kind at a time."
        )
    return records[0].units


def _common_period(entries: Sequence[Entry]) -> float:
    median = float(np.median([entry.period_s for entry in entries]))
    for entry in entries:
        if not 1 / _PERIOD_TOLERANCE <= entry.period_s / median <= _PERIOD_TOLERANCE:
            raise DataError(
                f"{entry.name} was recorded at {1 / entry.period_s:.3g} Hz, and most episodes at {1 / median:.3g} Hz. "
                "A window of history means something else at each rate: train on one rate at a time."
            )
    return median
