"""What the maps learn from: frames with masks, and sentences to ask of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mobile_vla.core.episode import FIRST_THING, Traits
from mobile_vla.models.encoder import SIDES, GroundingTargets
from mobile_vla.models.trainable import Imitator
from mobile_vla.training.cache import ArrayStore
from mobile_vla.training.corpus import Stretch
from mobile_vla.training.sentences import Sentences

_SENTENCES_PER_BATCH = 96


@dataclass(frozen=True)
class GroundingBatch:
    frames: Tensor
    text: Tensor
    targets: GroundingTargets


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
