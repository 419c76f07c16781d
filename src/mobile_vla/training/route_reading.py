"""What the reader of `routes` learns from: training's instructions, garbled, so that it leans on no one wording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import torch
from numpy.random import Generator
from torch import Tensor, nn

from mobile_vla.core.episode import Traits
from mobile_vla.core.routes import Direction, Route
from mobile_vla.models.wayfinder import Wayfinder
from mobile_vla.sim import phrasing, route_phrasing
from mobile_vla.sim.suites import pairs_of
from mobile_vla.training.optimisation import Loss

_MOST_EXITS = 4
_MOST_GARBLED = 0.25
_STRANGERS = 20_000
"""The vocabulary's first tokens, which are its commonest."""
_MARKS = ",.;:"
_FILLED = 0.25
"""The share of marks that are followed by a few words which mean nothing, and another mark."""
_LINKS = phrasing.frames(
    """now | later | second | third | at last | after this | when you are through | having done that | in there
    | when that is done | to finish | in the end | following that | at that point | subsequently | please | also"""
)
_JOINS = tuple(
    f"{{}}{before} {link}{after} {{}}" for link in _LINKS for before in (",", ".", ", and") for after in ("", ",")
)
_SUITE = route_phrasing.TRAINING
BOOKS = (
    _SUITE,
    replace(
        _SUITE,
        behind=_SUITE.behind
        + phrasing.frames(
            """turn round and use the {door} | rotate 180 degrees and leave | go back out through the {door}
            | do an about-face and exit | reverse your direction and find the {door}"""
        ),
        joins=_JOINS,
        last_joins=_JOINS,
    ),
)
"""The suite's wording for training, and the same with more ways to join clauses and to turn about."""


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
        def thing() -> Traits:
            (colour, kind), chance = self._pairs[rng.integers(len(self._pairs))], rng.random()
            return Traits(colour=colour if chance > 0.1 else None, kind=kind if chance < 0.95 else None)

        directions, goal = get_args(Direction), thing()
        clues = [
            route_phrasing.Clues(directions[rng.integers(len(directions))], thing(), True)
            for _ in range(rng.integers(_MOST_EXITS + 1))
        ]
        if not clues:
            return phrasing.phrase(phrasing.TRAINING, rng, goal, None), Route((), goal)
        told = route_phrasing.phrase_route(BOOKS[rng.integers(len(BOOKS))], rng, clues, goal)
        return told.instruction, told.route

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
