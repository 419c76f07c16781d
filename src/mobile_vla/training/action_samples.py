"""What actions are learned from: windows of frames, and the chunks that follow them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mobile_vla.core.episode import FIRST_THING, MASK_SIZE, Lesson
from mobile_vla.core.windows import future, history
from mobile_vla.models.encoder import SIDES
from mobile_vla.models.network import Network
from mobile_vla.training.cache import ArrayStore
from mobile_vla.training.corpus import Record, Stretch
from mobile_vla.training.sentences import Sentences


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
                    torch.from_numpy(lesson.arrived[ahead[:, 0]]),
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
