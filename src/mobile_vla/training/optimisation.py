"""The gradient steps of one phase of training."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from accelerate import Accelerator

from mobile_vla.core.errors import MobileVLAError
from mobile_vla.core.parallel import parallel_map
from mobile_vla.models.encoder import Part
from mobile_vla.training.batches import ActionBatch, GroundingBatch, Samples, batch_indices
from mobile_vla.training.config import Schedule, TrainConfig
from mobile_vla.training.objective import Objective

_WARM_UP = 0.05
_MOST_VALIDATION_BATCHES = 40


class TrainingError(MobileVLAError):
    """A run that has stopped learning, and must not pass for a finished one."""


@dataclass(frozen=True)
class Phase:
    name: str
    schedule: Schedule
    parts: frozenset[Part]
    on_masks: bool = False
    corrective_round: int = 0

    @property
    def surveyed(self) -> bool:
        """Whether the survey is frozen, so that its results can be cached."""
        return "survey" not in self.parts


class Optimisation:
    def __init__(
        self,
        accelerator: Accelerator,
        objective: Objective,
        config: TrainConfig,
        phase: Phase,
        number: int,
        samples: Samples,
    ) -> None:
        self._accelerator, self._objective, self._config = accelerator, objective, config
        self._phase, self._samples, self._seed = phase, samples, (config.seed, number)
        self.steps = phase.schedule.steps(samples.frames // accelerator.num_processes)
        objective.network.learn_only(phase.parts)
        self._weights = [weight for weight in objective.parameters() if weight.requires_grad]
        groups = [
            {
                "params": [weight for weight in self._weights if weight.ndim > 1],
                "weight_decay": config.weight_decay,
            },
            {"params": [weight for weight in self._weights if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        self._model, self.optimiser = accelerator.prepare(objective, torch.optim.AdamW(groups, fused=True))

    def learning_rate(self, step: int) -> float:
        """A short warm-up, then a cosine down to zero."""
        share = min((step + 1) / (_WARM_UP * self.steps), (1 + math.cos(math.pi * step / self.steps)) / 2)
        return self._phase.schedule.learning_rate * share

    def run(self, first_step: int) -> Iterator[float]:
        """Yields the loss after each step."""
        accelerator = self._accelerator
        steps = range(first_step, self.steps)
        for step, (dropout_seed, batch) in zip(steps, parallel_map(self._batch, steps), strict=True):
            torch.manual_seed(dropout_seed)
            loss = self._model(batch)
            if not loss.isfinite():
                raise TrainingError(
                    f"The loss became {loss.item()} at step {step} of {self._phase.name}. Lower the learning rate."
                )
            accelerator.backward(loss)
            if step == 0:
                self._check_gradients()
            accelerator.clip_grad_norm_(self._weights, self._config.gradient_clip)
            for group in self.optimiser.param_groups:
                group["lr"] = self.learning_rate(step)
            self.optimiser.step()
            self.optimiser.zero_grad()
            yield loss.item()

    def _batch(self, step: int) -> tuple[int, ActionBatch | GroundingBatch]:
        number = step * self._accelerator.num_processes + self._accelerator.process_index
        rng = np.random.default_rng([*self._seed, 1, number])
        indices = batch_indices(self._samples, self._phase.schedule.batch_size, number, self._seed)
        return int(rng.integers(2**62)), self._samples.batch(indices, rng)

    @torch.no_grad()
    def validate(self, samples: Samples) -> float:
        """The mean loss over the same held-out batches each time."""
        size, rng = self._phase.schedule.batch_size, np.random.default_rng(self._seed)
        numbers = range(min(math.ceil(samples.frames / size), _MOST_VALIDATION_BATCHES))
        self._objective.eval()
        losses = [self._objective(samples.batch(batch_indices(samples, size, n, self._seed), rng)) for n in numbers]
        self._objective.network.learn_only(self._phase.parts)
        return float(torch.stack(losses).mean())

    def _check_gradients(self) -> None:
        for part, weights in self._objective.network.parts().items():
            if part in self._phase.parts and weights and not any(w.grad is not None and w.grad.any() for w in weights):
                raise TrainingError(
                    f"The {part} layers should learn in {self._phase.name}, but no gradient reaches them."
                )
