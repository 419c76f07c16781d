"""The language planner: a VLM that reads the instruction, frames from the way so far and the present one, and writes
its next move as NaVILA does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.command_parser import decide
from mobile_vla.core.commands import Command
from mobile_vla.core.errors import DamagedWeights
from mobile_vla.core.images import Image, squash
from mobile_vla.core.policy import Context, Decision, PolicySpec, clean_instruction, means_stop
from mobile_vla.data.labelling import COMMANDS
from mobile_vla.data.windows import since_the_start
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import ModelConfig, Part, VlmConfig
from mobile_vla.models.policy import TorchPolicy
from mobile_vla.models.trainable import Imitator
from mobile_vla.models.vlm_eyes import IMAGE, VlmEyes

_MOST_REMEMBERED = 256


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
        spelled = [self._judged(answer) for answer in answers]
        ids = eyes.padded(
            [[*opening, *self._middle, *said[:-1]] for opening, said in zip(openings, spelled, strict=True)]
        )
        hidden = eyes.decode(eyes.embed(ids, torch.cat([history, tokens[:, -1]], dim=1))).last_hidden_state
        vocabulary, losses = eyes.backbone.vocabulary.weight, []
        for states, opening, said, answer in zip(hidden, openings, spelled, answers, strict=True):
            states = states[len(opening) + len(self._middle) - 1 :][: len(said)]
            if isinstance(answer, str):
                losses.append(
                    functional.cross_entropy((states.to(vocabulary.dtype) @ vocabulary.T).float(), ids.new_tensor(said))
                )
            else:
                forks = [(at, choices) for at in range(len(said)) if len(choices := self._choices(said[:at])) > 1]
                odds = [
                    (vocabulary[each].float() @ states[at].float()).log_softmax(0)[each.index(said[at])]
                    for at, each in forks
                ]
                losses.append(-torch.stack(odds).sum())
        return torch.stack(losses).mean()

    def answer(self, opening: Opening, tokens: Tensor) -> tuple[Command, float]:
        """The likeliest word at each fork, and the probability of them all. `tokens` are those of all the frames."""
        eyes, probability = self.encoder, 1.0
        cache, unread = eyes.cache_of(opening.keys, opening.values), list(self._middle)
        said: tuple[int, ...] = ()
        while choices := self._choices(said):
            best = 0
            if len(choices) > 1:
                state = eyes.decode(eyes.embed(eyes.padded([unread]), tokens), cache).last_hidden_state[0, -1]
                odds = (eyes.backbone.vocabulary.weight[choices].float() @ state.float()).softmax(dim=0)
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
        instruction = clean_instruction(instruction)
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
