"""What the reader of `routes` learns from: sentences that are garbled, so that it leans on no one wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import torch
from numpy.random import Generator
from torch import Tensor, nn

from mobile_vla.core.routes import Direction, Route
from mobile_vla.models.routes.wayfinder import Wayfinder
from mobile_vla.sim.language import phrasing
from mobile_vla.sim.suites import pairs_of
from mobile_vla.training.optimisation import Loss
from mobile_vla.training.routes.wording import OTHER_COLOURS, OTHER_KINDS, draw_sentence

_MOST_GARBLED = 0.25
_STRANGERS = 20_000
"""The vocabulary's first tokens, which are its commonest."""
_MARKS = ",.;:"
_FILLED = 0.25
"""The share of marks that are followed by a few words which mean nothing, and another mark."""


@dataclass(frozen=True)
class RouteBatch:
    ids: Tensor
    routes: Sequence[Route]


class RouteSamples:
    """Each is made afresh. `frames` only sets how many are an epoch."""

    def __init__(self, network: Wayfinder, frames: int) -> None:
        self._network, self.frames = network, frames
        config, tokenizer = network.config, network.reader.wording.tokenizer
        names = [*config.colours, *config.kinds, *(x for each in phrasing.OTHER_NAMES.values() for x in each)]
        self._pairs = pairs_of(config.kinds, held_out=False)
        self._marks = [mark for mark in map(tokenizer.token_to_id, _MARKS) if mark is not None]
        self._kept = set(
            network.reader.ids(
                " ".join([*names, *OTHER_COLOURS, *OTHER_KINDS, *get_args(Direction), "thing object one straight"])
            )
        )
        self._strangers = sorted(set(range(min(_STRANGERS, tokenizer.get_vocab_size()))) - self._kept - {*self._marks})

    def __len__(self) -> int:
        return self.frames

    def batch(self, indices: Sequence[int], rng: Generator) -> RouteBatch:
        sentences, routes = zip(*(draw_sentence(self._pairs, rng) for _ in indices), strict=True)
        rows = [torch.tensor(self._garbled(self._network.reader.ids(each), rng)) for each in sentences]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        return RouteBatch(ids.to(self._network.compute.device), routes)

    def _garbled(self, ids: Sequence[int], rng: Generator) -> list[int]:
        """Words are swapped for strangers, lost and added, and one mark stands for another. Names and sides stay."""
        garbled, share = [], rng.uniform(0, _MOST_GARBLED)
        for token, swap, add in zip(ids, *rng.random((2, len(ids))), strict=True):
            if token in self._marks:
                garbled.append(int(rng.choice(self._marks)) if swap < 2 * share else token)
                if rng.random() < _FILLED * share / _MOST_GARBLED:
                    words = [each for each in ids if each not in self._kept and each not in self._marks]
                    pools = [
                        words if words and rng.random() < 0.5 else self._strangers for _ in range(rng.integers(1, 3))
                    ]
                    garbled += [*(pool[rng.integers(len(pool))] for pool in pools), token]
            elif token in self._kept or swap > share:
                garbled.append(token)
            elif swap > share / 5:
                garbled.append(self._strangers[rng.integers(len(self._strangers))])
            if add < share / 2:
                garbled.append(self._strangers[rng.integers(len(self._strangers))])
        return garbled


class ReaderLoss(Loss):
    network: Wayfinder

    def __init__(self, network: Wayfinder) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: RouteBatch) -> Tensor:
        return self.network.reader.loss(batch.ids, batch.routes)
