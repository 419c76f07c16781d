"""Heads: from the memory's state to a chunk of actions, and whether the robot has arrived."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.actions import ActionSpace, ActionTable, ContinuousSpace
from mobile_vla.core.motion import STOP
from mobile_vla.models.config import HeadConfig


@dataclass(frozen=True)
class Prediction:
    chunks: Tensor
    """(batch, chunk, outputs)"""
    arrival: Tensor
    """(batch,) logits"""


class Head(nn.Module):
    def __init__(self, config: HeadConfig, state_size: int, chunk: int, outputs: int) -> None:
        super().__init__()
        self._shape = chunk, outputs
        sizes = state_size, *config.hidden_sizes
        self.hidden = nn.Sequential(*(layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())))
        self.actions = nn.Linear(sizes[-1], chunk * outputs)
        self.arrival = nn.Linear(sizes[-1], 1)
        # Arriving is rare, and in some recordings never happens.
        nn.init.constant_(self.arrival.bias, -3.0)

    def forward(self, state: Tensor) -> Prediction:
        hidden = self.hidden(state)
        return Prediction(self.actions(hidden).unflatten(1, self._shape), self.arrival(hidden)[:, 0])

    def targets(self, actions: NDArray[np.float32]) -> NDArray[np.generic]:
        """(N, 3) twists, as `errors` wants them."""
        raise NotImplementedError

    def errors(self, chunks: Tensor, targets: Tensor) -> Tensor:
        """The loss of each step: (batch, chunk)."""
        raise NotImplementedError

    def finish(self, chunks: Tensor) -> Tensor:
        """As `Verdict.chunk` holds them."""
        raise NotImplementedError


class RegressionHead(Head):
    used: Tensor

    def __init__(self, config: HeadConfig, space: ContinuousSpace, state_size: int, chunk: int) -> None:
        super().__init__(config, state_size, chunk, len(STOP))
        self._config, self._space = config, space
        self.register_buffer("used", torch.tensor(space.limits).sign(), persistent=False)

    def targets(self, actions: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._space.normalise(actions)

    def errors(self, chunks: Tensor, targets: Tensor) -> Tensor:
        values = chunks.tanh() if self._config.tanh else chunks
        # Going past a limit is no error where the target is that limit, because `finish` clips.
        values = torch.where((targets.abs() >= 1) & (values * targets > 1), targets, values)
        return functional.smooth_l1_loss(values, targets, beta=self._config.huber_delta, reduction="none").sum(dim=2)

    def finish(self, chunks: Tensor) -> Tensor:
        shares = (chunks.tanh() if self._config.tanh else chunks.clamp(-1, 1)) * self.used
        return torch.where(shares.abs() < self._config.standstill, 0.0, shares)


class ClassHead(Head):
    weights: Tensor

    def __init__(self, config: HeadConfig, table: ActionTable, state_size: int, chunk: int) -> None:
        super().__init__(config, state_size, chunk, len(table.classes))
        self._table = table
        self.register_buffer("weights", torch.tensor([row.weight for row in table.classes]), persistent=False)

    def targets(self, actions: NDArray[np.float32]) -> NDArray[np.int64]:
        return self._table.classify(actions)

    def errors(self, chunks: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(chunks.transpose(1, 2), targets, self.weights, reduction="none")

    def finish(self, chunks: Tensor) -> Tensor:
        return chunks.softmax(dim=2)


def build_head(config: HeadConfig, space: ActionSpace, state_size: int, chunk: int) -> Head:
    if isinstance(space, ActionTable):
        return ClassHead(config, space, state_size, chunk)
    return RegressionHead(config, space, state_size, chunk)
