"""The contract of an encoder: a frame and an instruction become one feature.

The work is cut in three so that training can cache whatever is frozen:

    see(frames) -> survey(seen) -+
                read(sentences) -+-> forward(surveyed, text)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mobile_vla.core.policy import Attention
from mobile_vla.models.config import Part


@dataclass(frozen=True)
class Encoded:
    feature: Tensor
    """(frames, feature_size)"""
    grounding: Tensor | None
    """(frames, rows, columns) in [0, 1]: where the named thing is."""


@dataclass(frozen=True)
class GroundingTargets:
    """What masks say about some frames and some sentences. Every sentence is asked of every frame."""

    ids: Tensor
    """(frames, rows, columns), as in `Masks.ids`."""
    matches: Tensor
    """(frames, ids, sentences, 2): 1 where that id is a thing with the colour, and the kind, that is named,
    0 where it is not, and -1 where the answer is not to be taught."""
    sides: Tensor
    """(sentences,): 0 where no side is named, 1 for left and 2 for right."""

    def shares(self, grid: int) -> Tensor:
        """(frames, ids, grid, grid): how much of each cell each id fills."""
        frames, rows, columns = self.ids.shape
        row, column = (torch.arange(count, device=self.ids.device) * grid // count for count in (rows, columns))
        places = (self.ids.long() * grid + row[:, None]) * grid + column
        counts = torch.zeros(frames, self.matches.shape[1] * grid * grid, device=self.ids.device)
        counts.scatter_add_(1, places.flatten(1), counts.new_ones(1).expand(frames, rows * columns))
        counts = counts.unflatten(1, (-1, grid, grid))
        return counts / counts.sum(dim=1, keepdim=True).clamp(min=1)


class Encoder(nn.Module):
    image_size: int
    feature_size: int

    def see(self, frames: Tensor) -> Tensor:
        """Frozen. uint8 (frames, size, size, 3) to features."""
        raise NotImplementedError

    def read(self, sentences: Sequence[str]) -> Tensor:
        """Frozen. One row of the same shape for each sentence."""
        raise NotImplementedError

    def survey(self, seen: Tensor) -> Tensor:
        """The learned layers that do not depend on the instruction."""
        raise NotImplementedError

    def forward(self, surveyed: Tensor, text: Tensor) -> Encoded:
        """Row by row: each frame with its own sentence."""
        raise NotImplementedError

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        """Every weight that can learn. A checkpoint holds these and no others."""
        raise NotImplementedError

    def attention(self, surveyed: Tensor, text: Tensor) -> Attention | None:
        """For one frame, where the encoder has an action token."""
        return None

    def grounding_loss(self, surveyed: Tensor, text: Tensor, targets: GroundingTargets) -> Tensor:
        raise NotImplementedError
