"""What the reader of `routes` learns from: training's instructions, garbled, so that it leans on no one wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import torch
from numpy.random import Generator
from torch import Tensor, nn

from mobile_vla.core.episode import Traits
from mobile_vla.core.routes import Direction, Route
from mobile_vla.models.wayfinder import Wayfinder
from mobile_vla.sim import phrasing, route_phrasing
from mobile_vla.training.optimisation import Loss

_MOST_EXITS = 4
_MOST_GARBLED = 0.3
_STRANGERS = 20_000
"""The vocabulary's first tokens, which are its commonest."""
_MARKS = ",.;:"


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
        self._marks = [mark for mark in map(tokenizer.token_to_id, _MARKS) if mark is not None]
        self._kept = set(network.reader.ids(" ".join([*names, *get_args(Direction)])))
        self._strangers = sorted(set(range(min(_STRANGERS, tokenizer.get_vocab_size()))) - self._kept - {*self._marks})

    def __len__(self) -> int:
        return self.frames

    def batch(self, indices: Sequence[int], rng: Generator) -> RouteBatch:
        sentences, routes = zip(*(self._draw(rng) for _ in indices), strict=True)
        rows = [torch.tensor(self._garbled(self._network.reader.ids(each), rng)) for each in sentences]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        return RouteBatch(ids.to(self._network.compute.device), routes)

    def _draw(self, rng: Generator) -> tuple[str, Route]:
        config = self._network.config

        def thing() -> Traits:
            colour = phrasing.pick(rng, config.colours) if rng.random() < 0.9 else None
            return Traits(
                colour=colour, kind=phrasing.pick(rng, config.kinds) if rng.random() < 0.95 or not colour else None
            )

        directions, goal = get_args(Direction), thing()
        clues = [
            route_phrasing.Clues(directions[rng.integers(len(directions))], thing(), True)
            for _ in range(rng.integers(_MOST_EXITS + 1))
        ]
        if not clues:
            return phrasing.phrase(phrasing.TRAINING, rng, goal, None), Route((), goal)
        told = route_phrasing.phrase_route(route_phrasing.TRAINING, rng, clues, goal)
        return told.instruction, told.route

    def _garbled(self, ids: Sequence[int], rng: Generator) -> list[int]:
        """Words are swapped for strangers, lost and added, and one mark stands for another. Names and sides stay."""
        garbled, share = [], rng.uniform(0, _MOST_GARBLED)
        for token, swap, add in zip(ids, *rng.random((2, len(ids))), strict=True):
            if token in self._marks:
                garbled.append(int(rng.choice(self._marks)) if swap < 2 * share else token)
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
