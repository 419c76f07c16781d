"""What training keeps in memory of its episodes: labels, and no pictures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.commands import Command
from mobile_vla.core.episode import Episode, Lesson, Origin, Traits
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.motion import Units
from mobile_vla.core.progress import progress
from mobile_vla.data.augmentation import augmented
from mobile_vla.data.labelling import next_commands
from mobile_vla.data.splits import Entry, Span, Split, split_episodes
from mobile_vla.data.uniformity import check_same_rate, check_same_units
from mobile_vla.training.config import TrainConfig


@dataclass(frozen=True)
class Record:
    entry: Entry
    units: Units
    lessons: tuple[Lesson, ...]
    things: tuple[Traits, ...] | None
    """None where there are no masks."""
    origin: Origin | None
    commands: tuple[list[Command | None], ...]
    """For a planner: those of each lesson."""

    @property
    def teaches_maps(self) -> bool:
        return self.things is not None and any(lesson.target for lesson in self.lessons)


@dataclass(frozen=True)
class Stretch:
    """Frames `start` to `stop - 1` of a recording. Windows and chunks stay inside them."""

    record: Record
    start: int
    stop: int


class Corpus:
    def __init__(self, source: Iterable[Episode], config: TrainConfig) -> None:
        """`source` must give the same episodes each time that it is gone through."""
        self._source, self._config = source, config
        self.records = [
            _record(episode, Entry.of(episode), config)
            for episode in progress(source, "Reading episodes", getattr(source, "expected", None))
        ]
        entries = [record.entry for record in self.records]
        self.split: Split = split_episodes(entries, config.validation_share, config.test_share, config.seed)
        self.training, self.validation = (
            self._stretches(self.split.training),
            self._stretches(self.split.validation),
        )
        self.units, self.period_s = self.records[0].units, float(np.median([entry.period_s for entry in entries]))
        check_same_units({record.entry.name: record.units for record in self.records})
        for entry in () if config.model.planner else entries:  # A command means the same at any rate.
            check_same_rate(entry.name, entry.period_s, self.period_s)
        self._augmented = {each.record.entry.name: each for each in self.training}
        if config.augmentation.copies:
            for stretch, copy in (pair for episode in source for pair in self._copies(episode)):
                entry = replace(
                    stretch.record.entry,
                    name=copy.name,
                    digest=stretch.record.entry.digest + copy.name[len(stretch.record.entry.name) :],
                )
                self.records.append(_record(copy, entry, config))
                self.training.append(replace(stretch, record=self.records[-1]))

    def episodes(self) -> Iterator[Episode]:
        """One for each of `records`, read afresh. Copies follow their originals here, and come last there."""
        for episode in self._source:
            yield episode
            yield from (copy for _, copy in self._copies(episode))

    def _copies(self, episode: Episode) -> Iterator[tuple[Stretch, Episode]]:
        """Only what training learns from is augmented, so no copy can reach the held-out sets."""
        if stretch := self._augmented.get(episode.name):
            for number in range(1, self._config.augmentation.copies + 1):
                rng = np.random.default_rng([self._config.seed, number, int(stretch.record.entry.digest, 16)])
                copy = augmented(episode, self._config.augmentation, number, rng)
                yield stretch, replace(copy, name=f"{episode.name}~{number}")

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


def _record(episode: Episode, entry: Entry, config: TrainConfig) -> Record:
    try:
        lessons = tuple(replace(each, instruction=clean_instruction(each.instruction)) for each in episode.teaching())
    except InputError as error:
        raise DataError(f"{episode.name}: {error} --instruction gives one to every episode.") from error
    things = episode.masks.things if episode.masks else None
    commands = tuple(next_commands(episode, n) for n in range(len(lessons))) if config.model.planner else ()
    return Record(entry, episode.units, lessons, things, episode.origin, commands)
