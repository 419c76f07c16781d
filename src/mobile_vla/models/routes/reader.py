"""From an instruction to the route that it tells.

A small LSTM over frozen word vectors writes a string of symbols, such as `left red box <exit> chair <goal>`. It is
trained by CTC, so nothing says which words mean what, or where a clause ends.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import get_args

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import Traits
from mobile_vla.core.errors import UnreadableInstruction
from mobile_vla.core.routes import Direction, Exit, Route, check_plain
from mobile_vla.core.wording import Wording, WordingSpec
from mobile_vla.models.config import WayfinderConfig
from mobile_vla.models.hub import fetch

_BLANK, _EXIT, _GOAL, _UNKNOWN = "", "<exit>", "<goal>", "<unknown>"
_WIDTH, _MOST_TOKENS, _PADDING = 96, 1024, 6


class RouteReader(nn.Module):
    def __init__(self, config: WayfinderConfig) -> None:
        super().__init__()
        self._colours, self._kinds = config.colours, config.kinds
        self._symbols = (_BLANK, _EXIT, _GOAL, _UNKNOWN, *get_args(Direction), *config.colours, *config.kinds)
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
        spelled = list(map(self._spelled, routes))
        targets = torch.tensor([symbol for each in spelled for symbol in each], device=ids.device)
        lengths = (ids >= 0).sum(dim=1), torch.tensor(list(map(len, spelled)))
        return functional.ctc_loss(self(ids).transpose(0, 1), targets, *lengths, zero_infinity=True)

    def read(self, instruction: str) -> Route:
        check_plain(instruction)
        ids = torch.tensor([self.ids(instruction)], device=self.out.weight.device)
        symbols = [each for each, _ in groupby(self._symbols[index] for index in self(ids)[0].argmax(dim=1).tolist())]
        # Whether a last clause is a doorway or the goal is often unclear, so the thing that it names is the goal.
        *exits, last = (self._exit(clause.split()) for clause in re.split(f"{_EXIT}|{_GOAL}", " ".join(symbols)))
        while exits and last == Exit():
            last = exits.pop()
        if _UNKNOWN in symbols:
            cause = "does not know a thing that is named"
        elif last.landmark is None or last.direction:
            cause = "finds no goal"
        elif symbols.count(_GOAL) > 1:
            cause = "finds more than one goal"
        else:
            return Route(tuple(exits), last.landmark)
        raise UnreadableInstruction(
            f"This policy {cause} in {instruction!r}. Give a clause for each doorway, and end with a thing to go to, "
            f"by its colour ({', '.join(self._colours)}), its kind ({', '.join(self._kinds)}) or both."
        )

    def _exit(self, clause: Sequence[str]) -> Exit:
        colour, kind = (next((x for x in clause if x in names), None) for names in (self._colours, self._kinds))
        direction = next((each for symbol in clause for each in get_args(Direction) if each == symbol), None)
        return Exit(direction, Traits(colour=colour, kind=kind) if colour or kind else None)

    def _spelled(self, route: Route) -> list[int]:
        def named(thing: Traits | None) -> list[str | None]:
            names = (thing.colour, thing.kind) if thing else ()
            return [name if name in (None, *self._symbols) else _UNKNOWN for name in names]

        symbols = [symbol for each in route.exits for symbol in (each.direction, *named(each.landmark), _EXIT)]
        symbols += [*named(route.goal), _GOAL] if route.goal != Traits() else []
        return [self._symbols.index(symbol) for symbol in symbols if symbol]
