"""From an instruction to the route that it tells.

A small LSTM over frozen word vectors writes a string of symbols, such as `left red box exit blue chair`. It is
trained by CTC, so nothing says which words mean what, or where a clause ends.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import get_args

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import Traits
from mobile_vla.core.routes import Direction, Exit, Route
from mobile_vla.core.wording import Wording, WordingSpec
from mobile_vla.models.config import WayfinderConfig
from mobile_vla.models.hub import fetch

_EXIT, _BLANK = "exit", ""
_WIDTH, _MOST_TOKENS, _PADDING = 96, 256, 6


class RouteReader(nn.Module):
    def __init__(self, config: WayfinderConfig) -> None:
        super().__init__()
        self._colours, self._kinds = config.colours, config.kinds
        self._symbols = (_BLANK, _EXIT, *get_args(Direction), *config.colours, *config.kinds)
        source = config.grounded.text
        self.words = fetch(transformers.AutoModel, source).get_input_embeddings().requires_grad_(False)
        tokenizer = fetch(transformers.AutoTokenizer, source).backend_tokenizer
        self.wording = Wording(tokenizer, WordingSpec(special_tokens=True, most_tokens=_MOST_TOKENS))
        self.narrow = nn.Sequential(nn.Dropout(0.3), nn.Linear(self.words.embedding_dim, _WIDTH), nn.GELU())
        self.lstm = nn.LSTM(_WIDTH, _WIDTH, batch_first=True, bidirectional=True)
        self.out = nn.Linear(3 * _WIDTH, len(self._symbols))

    def ids(self, instruction: str) -> list[int]:
        return self.wording.ids(instruction.lower())

    def forward(self, ids: Tensor) -> Tensor:
        """(sentences, tokens), padded with -1, to log probabilities of the symbols."""
        # Every sentence gets some padding, so that one on its own is read as it was in a batch.
        ids = functional.pad(ids, (0, _PADDING), value=-1)
        words = functional.layer_norm(self.words(ids.clamp(min=0)).float(), (self.words.embedding_dim,))
        words = self.narrow(words) * (ids >= 0)[..., None]
        return self.out(torch.cat([self.lstm(words)[0], words], dim=2))[:, :-_PADDING].log_softmax(dim=2)

    def loss(self, ids: Tensor, routes: Sequence[Route]) -> Tensor:
        spelled = [[self._symbols.index(symbol) for symbol in _spelled(route)] for route in routes]
        targets = torch.tensor([symbol for each in spelled for symbol in each], device=ids.device)
        lengths = (ids >= 0).sum(dim=1), torch.tensor(list(map(len, spelled)))
        return functional.ctc_loss(self(ids).transpose(0, 1), targets, *lengths, zero_infinity=True)

    def read(self, instruction: str) -> Route | None:
        """None if it names no thing to go to."""
        ids = torch.tensor([self.ids(instruction)], device=self.out.weight.device)
        clauses: list[list[str]] = [[]]
        for symbol, _ in groupby(self._symbols[index] for index in self(ids)[0].argmax(dim=1).tolist()):
            if symbol == _EXIT:
                clauses.append([])
            elif symbol != _BLANK:
                clauses[-1].append(symbol)
        exits = list(map(self._exit, clauses))
        while exits and exits[-1] == Exit():
            exits.pop()
        return Route(tuple(exits[:-1]), exits[-1].landmark) if exits and exits[-1].landmark else None

    def _exit(self, clause: Sequence[str]) -> Exit:
        colour, kind = (next((x for x in clause if x in names), None) for names in (self._colours, self._kinds))
        direction = next((each for symbol in clause for each in get_args(Direction) if each == symbol), None)
        return Exit(direction, Traits(colour=colour, kind=kind) if colour or kind else None)


def _spelled(route: Route) -> list[str]:
    symbols: list[str | None] = []
    for each in route.exits:
        symbols += [each.direction, *((each.landmark.colour, each.landmark.kind) if each.landmark else ()), _EXIT]
    return list(filter(None, [*symbols, route.goal.colour, route.goal.kind]))
