"""The gradient steps of one phase of training."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from mobile_vla.core.errors import TrainingError
from mobile_vla.core.parallel import parallel_map
from mobile_vla.models.trainable import Trainable
from mobile_vla.training.batches import Samples, batch_indices
from mobile_vla.training.config import Recipe
from mobile_vla.training.phases import Phase

_WARM_UP = 0.05
_MOST_VALIDATION_BATCHES = 40


class Loss(torch.nn.Module):
    """Of a batch. A module, so that Accelerate can spread it over processes."""

    network: Trainable


class Optimisation:
    def __init__(
        self,
        accelerator: Accelerator,
        objective: Loss,
        config: Recipe,
        phase: Phase,
        number: int,
        samples: Samples,
    ) -> None:
        self._accelerator, self._objective, self._config = accelerator, objective, config
        self._phase, self._samples, self._seed = phase, samples, (config.seed, number)
        self.steps = phase.schedule.steps(samples.frames // (accelerator.num_processes * config.accumulate))
        objective.network.learn_only(phase.parts)
        self._weights = [weight for weight in objective.parameters() if weight.requires_grad]
        groups = [
            {
                "params": [weight for weight in self._weights if weight.ndim > 1],
                "weight_decay": config.weight_decay,
            },
            {"params": [weight for weight in self._weights if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        self._model, self._optimiser = accelerator.prepare(objective, torch.optim.AdamW(groups, fused=True))

    def learning_rate(self, step: int) -> float:
        """A short warm-up, then a cosine down to zero."""
        share = min((step + 1) / (_WARM_UP * self.steps), (1 + math.cos(math.pi * step / self.steps)) / 2)
        return self._phase.schedule.learning_rate * share

    def state(self) -> dict[str, Any]:
        scaler = self._accelerator.scaler
        return {"optimiser": self._optimiser.state_dict(), "scaler": scaler.state_dict() if scaler else None}

    def restore(self, state: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(state["optimiser"])
        if self._accelerator.scaler and state["scaler"]:
            self._accelerator.scaler.load_state_dict(state["scaler"])

    def run(self, first_step: int) -> Iterator[float]:
        """Yields the loss after each step."""
        accumulate = self._config.accumulate
        batches = parallel_map(self._batch, range(first_step * accumulate, self.steps * accumulate))
        for step in range(first_step, self.steps):
            loss = sum(self._backward(*next(batches)) for _ in range(accumulate))
            if not math.isfinite(loss):
                raise TrainingError(
                    f"The loss became {loss} at step {step} of {self._phase.name}. Lower the learning rate."
                )
            if step == 0:
                self._check_gradients()
            self._accelerator.clip_grad_norm_(self._weights, self._config.gradient_clip)
            for group in self._optimiser.param_groups:
                group["lr"] = self.learning_rate(step)
            self._optimiser.step()
            self._optimiser.zero_grad()
            yield loss

    def _batch(self, turn: int) -> tuple[int, Any]:
        number = turn * self._accelerator.num_processes + self._accelerator.process_index
        rng = np.random.default_rng([*self._seed, 1, number])
        indices = batch_indices(self._samples, self._phase.schedule.batch_size, number, self._seed)
        return int(rng.integers(2**62)), self._samples.batch(indices, rng)

    def _backward(self, dropout_seed: int, batch: Any) -> float:
        torch.manual_seed(dropout_seed)
        loss = self._model(batch) / self._config.accumulate
        if loss.requires_grad:
            self._accelerator.backward(loss)
        return loss.item()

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
        network = self._objective.network
        learning: dict[str, list[torch.nn.Parameter]] = {
            part: weights for part, weights in network.parts().items() if part in self._phase.parts
        }
        if self._phase.learns == "actions" and "control" in self._phase.parts:
            learning |= network.deciding()
        for name, weights in learning.items():
            if not any(weight.grad is not None and weight.grad.any() for weight in weights):
                raise TrainingError(
                    f"The {name} layers should learn in {self._phase.name}, but no gradient reaches them."
                )
