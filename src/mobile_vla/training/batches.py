"""Batches. Which samples a step gets depends only on the seed and the step, so a resumed run is exact."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from mobile_vla.core.episode import FIRST_THING, MASK_SIZE, Lesson, Traits
from mobile_vla.data.windows import future, history
from mobile_vla.models.encoder import SIDES, GroundingTargets
from mobile_vla.models.network import Network
from mobile_vla.models.trainable import Imitator
from mobile_vla.training.cache import ArrayStore
from mobile_vla.training.corpus import Record, Stretch
from mobile_vla.training.sentences import Sentences

_SENTENCES_PER_BATCH = 96


@dataclass(frozen=True)
class ActionBatch:
    frames: Tensor
    """(frames, ...) cached features"""
    text: Tensor
    """(frames, ...)"""
    windows: Tensor
    """(samples, window) indices into `frames`"""
    targets: Tensor
    """(samples, chunk, ...)"""
    counted: Tensor
    """(samples, chunk): the targets that exist and are to be imitated."""
    arrived: Tensor
    """(samples,)"""
    target_masks: Tensor
    """(frames, *MASK_SIZE): 1 on the named thing, 0 elsewhere, and -1 all over a frame without a mask."""
    sides: Tensor
    """(frames,): an index into SIDES, or -1 where no lesson says."""


@dataclass(frozen=True)
class GroundingBatch:
    frames: Tensor
    text: Tensor
    targets: GroundingTargets


class Samples(Protocol):
    frames: int

    def __len__(self) -> int: ...

    def batch(self, indices: Sequence[int], rng: Generator) -> Any:
        """Whatever the phase's objective takes."""


@lru_cache(maxsize=4)
def _shuffled(count: int, seed: tuple[int, ...]) -> NDArray[np.int64]:
    return np.random.default_rng(seed).permutation(count)


def batch_indices(samples: Samples, batch_frames: int, number: int, seed: tuple[int, ...]) -> list[int]:
    """Batch `number` of an endless run of shuffled epochs."""
    count = len(samples)
    size = min(max(round(batch_frames * count / samples.frames), 1), count)
    places = (divmod(place, count) for place in range(number * size, (number + 1) * size))
    return [int(_shuffled(count, (*seed, epoch))[offset]) for epoch, offset in places]


class ActionSamples:
    """Clips of consecutive frames, which between them hold every frame of every stretch."""

    def __init__(
        self,
        stretches: Sequence[Stretch],
        store: ArrayStore,
        sentences: Sentences,
        network: Network,
        clip_frames: int,
        masks: ArrayStore | None = None,
    ) -> None:
        self._store, self._sentences, self._network, self._masks = store, sentences, network, masks
        self._clips = [
            (stretch, clip)
            for stretch in stretches
            for count in [stretch.stop - stretch.start]
            for clip in np.array_split(np.arange(count), -(-count // clip_frames))
            if stretch.record.lessons[0].valid[stretch.start + clip].any()
        ]
        self.frames = sum(len(clip) for _, clip in self._clips)

    def __len__(self) -> int:
        return len(self._clips)

    def batch(self, indices: Sequence[int], rng: Generator) -> ActionBatch:
        config, columns, offset = self._network.config, [], 0
        for stretch, clip in (self._clips[index] for index in indices):
            lesson = stretch.record.lessons[draw_lesson(stretch.record, rng)]
            windows = stretch.start + history(clip, config.window)
            first, stop = int(windows[0, 0]), int(windows[-1, -1]) + 1
            ahead, exists = future(stretch.start + clip, config.chunk, stretch.stop)
            counted = exists & np.logical_and.accumulate(lesson.valid[ahead], axis=1)
            actions = np.where(counted[..., None], lesson.actions[ahead], 0)
            targets = self._network.head.targets(actions.reshape(-1, 3))
            text = self._sentences.draw(lesson, rng)
            columns.append(
                (
                    self._store.read(stretch.record.entry.digest, first, stop),
                    text.expand(stop - first, *text.shape),
                    torch.from_numpy(windows - first + offset),
                    torch.from_numpy(targets).unflatten(0, ahead.shape),
                    torch.from_numpy(counted),
                    torch.from_numpy(lesson.arrived[ahead[:, : config.head.arrival_steps]].any(axis=1)),
                    self._target_masks(stretch.record, lesson, first, stop),
                    torch.full((stop - first,), SIDES.index(lesson.side) if lesson.target else -1),
                )
            )
            offset += stop - first
        return ActionBatch(
            *(torch.cat(column).to(self._network.compute.device) for column in zip(*columns, strict=True))
        )

    def _target_masks(self, record: Record, lesson: Lesson, start: int, stop: int) -> Tensor:
        if self._masks is None or record.things is None or lesson.target is None:
            return torch.full((stop - start, *MASK_SIZE), -1, dtype=torch.int8)
        named = [False] * FIRST_THING + [all(lesson.target.shared_by(thing)) for thing in record.things]
        return torch.tensor(named, dtype=torch.int8)[self._masks.read(record.entry.digest, start, stop).long()]


def draw_lesson(record: Record, rng: Generator) -> int:
    """Mostly the one that was driven, since only its frames lead to the goal. The others show the same
    pictures with different answers, which no policy can give without reading."""
    count = len(record.lessons)
    return 0 if count == 1 or rng.random() < 0.65 else int(rng.integers(1, count))


class GroundingSamples:
    """Single frames that have masks, each asked about sentences drawn from the whole set."""

    def __init__(
        self,
        stretches: Sequence[Stretch],
        store: ArrayStore,
        masks: ArrayStore,
        sentences: Sentences,
        network: Imitator,
    ) -> None:
        self._store, self._masks, self._sentences, self._device = (
            store,
            masks,
            sentences,
            network.compute.device,
        )
        self._stretches = [stretch for stretch in stretches if stretch.record.things is not None]
        self._starts = np.cumsum([0] + [stretch.stop - stretch.start for stretch in self._stretches])
        self._lessons = [lesson for each in self._stretches for lesson in each.record.lessons if lesson.target]
        self.frames = int(self._starts[-1])
        things = {thing for stretch in self._stretches for thing in stretch.record.things or ()}
        self._names = {name: index for index, name in enumerate({each.target: None for each in self._lessons})}
        self._matches = {
            thing: np.array([_match(name, thing, things) for name in self._names if name], np.int8) for thing in things
        }

    def __len__(self) -> int:
        return self.frames

    def batch(self, indices: Sequence[int], rng: Generator) -> GroundingBatch:
        lessons = [self._lessons[index] for index in rng.integers(len(self._lessons), size=_SENTENCES_PER_BATCH)]
        named = np.array([self._names[lesson.target] for lesson in lessons])
        places = np.searchsorted(self._starts, indices, side="right") - 1
        most_things = max(len(self._stretches[place].record.things or ()) for place in places)
        matches = np.zeros((len(indices), FIRST_THING + most_things, len(lessons), 2), np.int8)
        frames, ids = [], []
        for row, (index, place) in enumerate(zip(indices, places, strict=True)):
            stretch = self._stretches[place]
            digest, frame = stretch.record.entry.digest, stretch.start + index - int(self._starts[place])
            frames.append(self._store.read(digest, frame, frame + 1))
            ids.append(self._masks.read(digest, frame, frame + 1))
            for number, thing in enumerate(stretch.record.things or (), FIRST_THING):
                matches[row, number] = self._matches[thing][named]
        sides = torch.tensor([SIDES.index(lesson.side) for lesson in lessons])
        text = torch.stack([self._sentences.draw(lesson, rng) for lesson in lessons])
        targets = GroundingTargets(
            *(each.to(self._device) for each in (torch.cat(ids), torch.from_numpy(matches), sides))
        )
        return GroundingBatch(torch.cat(frames).to(self._device), text, targets)


def _match(name: Traits, thing: Traits, known: Collection[Traits]) -> list[int]:
    """Where no red box occurs, "this red thing is no box" would teach that red things are never boxes."""
    if_so = Traits(colour=name.colour, kind=thing.kind), Traits(colour=thing.colour, kind=name.kind)
    return [
        1 if shared else 0 if pair in known else -1 for shared, pair in zip(name.shared_by(thing), if_so, strict=True)
    ]
