"""The language planner: a VLM that reads the instruction, frames from the way so far and the present one, and writes
its next move as NaVILA does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.command_parser import decide
from mobile_vla.core.commands import Command
from mobile_vla.core.errors import DamagedWeights
from mobile_vla.core.images import Image, squash
from mobile_vla.core.instructions import readable
from mobile_vla.core.policy import Context, Decision, PolicySpec
from mobile_vla.core.stopping import means_stop
from mobile_vla.core.windows import since_the_start
from mobile_vla.data.labelling import COMMANDS
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import ModelConfig, Part, VlmConfig
from mobile_vla.models.policy import TorchPolicy
from mobile_vla.models.trainable import Imitator
from mobile_vla.models.vlm.eyes import IMAGE, VlmEyes

_MOST_REMEMBERED = 256
_MOST_PADDED = 1.25


@dataclass(frozen=True)
class Opening:
    """All the work that depends only on the instruction."""

    keys: Tensor
    values: Tensor
    queries: tuple[Tensor, ...]


class Planner(Imitator):
    encoder: VlmEyes

    def __init__(self, config: ModelConfig, compute: Compute) -> None:
        super().__init__()
        assert config.planner and isinstance(config.encoder, VlmConfig)
        self.config, self.compute = config, compute
        self.encoder = eyes = VlmEyes(config.encoder, compute, writes=True)
        opening, between, closing = re.split(r"\{history\}|\{current\}", config.encoder.prompt)
        eyes.word(opening)
        self._history_tokens = min(config.planner.history_tokens or eyes.image_tokens, eyes.image_tokens)
        history, current = [IMAGE] * self._history_tokens * (config.window - 1), [IMAGE] * eyes.image_tokens
        self._middle = [*history, *eyes.ids_of(between), *current, *eyes.ids_of(closing)]
        self._spellings = {command: tuple(eyes.ids_of(command.as_navila())) for command in COMMANDS}
        self.to(compute.device).eval()

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        return self.encoder.parts()

    def policy(self, spec: PolicySpec) -> "PlannerPolicy":
        return PlannerPolicy(self, spec)

    def shortened(self, tokens: Tensor) -> Tensor:
        """(frames, tokens, width), as history shows them."""
        return functional.adaptive_avg_pool1d(tokens.mT, self._history_tokens).mT

    def forward(self, surveyed: Tensor, questions: Sequence[str], answers: Sequence[Command | str]) -> Tensor:
        """The loss. `surveyed` has a window of frames for each question. A long answer counts as much as a short.

        A command is judged only where valid ones part, and among those, since that is all that decoding chooses.
        """
        eyes, window = self.encoder, self.config.window
        openings = [eyes.wording.ids(question) for question in questions]
        queries = (each.repeat_interleave(window, dim=0) for each in eyes.ask(eyes.padded(openings)))
        tokens = eyes.tokens(surveyed, *queries).unflatten(0, (-1, window))
        history = self.shortened(tokens[:, :-1].flatten(0, 1)).reshape(len(tokens), -1, tokens.shape[3])
        tokens, spelled = torch.cat([history, tokens[:, -1]], dim=1), [self._judged(answer) for answer in answers]
        rows = [[*opening, *self._middle, *said[:-1]] for opening, said in zip(openings, spelled, strict=True)]
        states: dict[int, Tensor] = {}
        for group in _of_like_length(rows):
            ids = eyes.padded([rows[each] for each in group])
            hidden = eyes.decode(eyes.embed(ids, tokens[group])).last_hidden_state
            for each, row in zip(group, hidden, strict=True):
                states[each] = row[len(rows[each]) - len(spelled[each]) : len(rows[each])]
        free = [each for each, answer in enumerate(answers) if isinstance(answer, str)]
        losses = [self._command_loss(states[each], spelled[each]) for each in states if each not in free]
        if free:
            losses.append(self._text_loss([states[each] for each in free], [spelled[each] for each in free]))
        return torch.stack(losses).sum() / len(rows)

    def _command_loss(self, states: Tensor, said: tuple[int, ...]) -> Tensor:
        forks = [(at, choices) for at in range(len(said)) if len(choices := self._choices(said[:at])) > 1]
        return -torch.stack([self._log_odds(states[at], each)[each.index(said[at])] for at, each in forks]).sum()

    def _text_loss(self, states: Sequence[Tensor], spelled: Sequence[tuple[int, ...]]) -> Tensor:
        """All at once, since each product reads the whole vocabulary."""
        vocabulary = self.encoder.backbone.vocabulary
        logits = vocabulary(torch.cat(list(states)).to(vocabulary.weight.dtype)).float()
        wanted = torch.tensor([token for said in spelled for token in said], device=logits.device)
        errors = functional.cross_entropy(logits, wanted, reduction="none").split(list(map(len, spelled)))
        return torch.stack([each.mean() for each in errors]).sum()

    def _log_odds(self, state: Tensor, choices: list[int]) -> Tensor:
        return (self.encoder.backbone.vocabulary.weight[choices].float() @ state.float()).log_softmax(dim=0)

    def answer(self, opening: Opening, tokens: Tensor) -> tuple[Command, float]:
        """The likeliest word at each fork, and the probability of them all. `tokens` are those of all the frames."""
        eyes, probability = self.encoder, 1.0
        cache, unread = eyes.cache_of(opening.keys, opening.values), list(self._middle)
        said: tuple[int, ...] = ()
        while choices := self._choices(said):
            best = 0
            if len(choices) > 1:
                state = eyes.decode(eyes.embed(eyes.padded([unread]), tokens), cache).last_hidden_state[0, -1]
                odds = self._log_odds(state, choices).exp()
                if not odds.isfinite().all():
                    raise DamagedWeights
                best, probability, unread = int(odds.argmax()), probability * float(odds.max()), []
            said += (choices[best],)
            unread.append(choices[best])
        return next(command for command, spelling in self._spellings.items() if spelling == said), probability

    def _choices(self, said: tuple[int, ...]) -> list[int]:
        """The tokens with which a valid command can go on."""
        going_on = (each for each in self._spellings.values() if each[: len(said)] == said and each != said)
        return sorted({each[len(said)] for each in going_on})

    def _judged(self, answer: Command | str) -> tuple[int, ...]:
        """Its tokens, as far as any is in doubt."""
        if isinstance(answer, str):
            return (*self.encoder.ids_of(answer), self.encoder.end_id)
        said = self._spellings[answer]
        while len(self._choices(said[:-1])) == 1:
            said = said[:-1]
        return said


def _of_like_length(rows: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Their numbers, in groups that need little padding."""
    left = sorted(range(len(rows)), key=lambda each: len(rows[each]))
    while left:
        group = [each for each in left if len(rows[each]) <= _MOST_PADDED * len(rows[left[0]])]
        yield group
        left = left[len(group) :]


class PlannerPolicy(TorchPolicy):
    network: Planner

    def start(self, instruction: str) -> "PlannerSession":
        return PlannerSession(self, instruction)

    @torch.inference_mode()
    def bind(self, instruction: str) -> Opening:
        eyes = self.network.encoder
        ids = eyes.padded([eyes.wording.ids(instruction)])
        return Opening(*eyes.open(ids), eyes.ask(ids))

    @torch.inference_mode()
    def follow(self, seen: Any, bound: Opening) -> tuple[Tensor, Tensor]:
        """The frame's tokens as the present one, and as history."""
        tokens = self.network.encoder.tokens(self.network.encoder.survey(seen), *bound.queries)
        return tokens, self.network.shortened(tokens)

    @torch.inference_mode()
    def decide(self, bound: Opening, shown: Sequence[Tensor]) -> tuple[Command, float]:
        return self.network.answer(bound, torch.cat(list(shown), dim=1))


class PlannerSession:
    """Keeps each frame's tokens, so none is encoded twice. A long run keeps every second, then every fourth."""

    def __init__(self, policy: PlannerPolicy, instruction: str) -> None:
        instruction = readable(instruction, policy.spec)
        self._policy, self._opening, self._stopped = policy, policy.bind(instruction), means_stop(instruction)
        self._history: list[Tensor] = []
        self._steps, self._stride = 0, 1

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        policy = self._policy
        current, remembered = policy.follow(policy.see(squash(rgb, policy.spec.image_size)), self._opening)
        frames = [*self._history, remembered]
        earlier = since_the_start(len(self._history), policy.network.config.window)[:-1]
        command, probability = policy.decide(self._opening, [*(frames[each] for each in earlier), current])
        if self._steps % self._stride == 0:
            self._history = frames
        if len(self._history) > _MOST_REMEMBERED:
            self._history, self._stride = self._history[::2], 2 * self._stride
        self._steps += 1
        if context and context.remaining:
            command = command.less(context.remaining)
        return decide("stop") if self._stopped else replace(decide(command.as_navila()), confidence=probability)
