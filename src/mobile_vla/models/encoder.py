"""The contract of an encoder: a frame and an instruction become one feature.

The work is cut in three so that training can cache whatever is frozen:

    see(frames) -> survey(seen) -+
                read(sentences) -+-> forward(surveyed, text)

Driving has one instruction for many frames, so it calls `bind` once, and then `follow` in place of `forward`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mobile_vla.core.policy import Attention
from mobile_vla.core.wording import Wording
from mobile_vla.models.config import Part

SIDES = (None, "left", "right")


@dataclass(frozen=True)
class Encoded:
    feature: Tensor
    """(frames, feature_size)"""
    grounding: Tensor | None
    """(frames, rows, columns) in [0, 1]: where the named thing is."""
    side: Tensor | None = None
    """(frames, SIDES) logits of the side that the instruction names. They only teach the feature to carry it."""


@dataclass(frozen=True)
class GroundingTargets:
    """What masks say about some frames and some sentences. Every sentence is asked of every frame."""

    ids: Tensor
    """(frames, rows, columns), as in `Masks.ids`."""
    matches: Tensor
    """(frames, ids, sentences, 2): 1 where that id is a thing with the colour, and the kind, that is named,
    0 where it is not, and -1 where the answer is not to be taught."""
    sides: Tensor
    """(sentences,): indices into SIDES."""

    def shares(self, grid: int) -> Tensor:
        """(frames, ids, grid, grid): how much of each cell each id fills."""
        frames, rows, columns = self.ids.shape
        row, column = (torch.arange(count, device=self.ids.device) * grid // count for count in (rows, columns))
        places = (self.ids.long() * grid + row[:, None]) * grid + column
        counts = torch.zeros(frames, self.matches.shape[1] * grid * grid, device=self.ids.device)
        counts.scatter_add_(1, places.flatten(1), counts.new_ones(1).expand(frames, rows * columns))
        counts = counts.unflatten(1, (-1, grid, grid))
        return counts / counts.sum(dim=1, keepdim=True).clamp(min=1)


class Eyes(nn.Module):
    """As much of an encoder as caching and masks need. The planner has only this."""

    image_size: int
    wording: Wording
    grounded_parts: frozenset[Part]
    """What `grounding_loss` teaches."""

    def see(self, frames: Tensor) -> Tensor:
        """Frozen. uint8 (frames, size, size, 3) to features."""
        raise NotImplementedError

    def read(self, sentences: Sequence[str]) -> Tensor:
        """Frozen. One row of the same shape for each sentence."""
        raise NotImplementedError

    def survey(self, seen: Tensor) -> Tensor:
        """The learned layers that do not depend on the instruction."""
        raise NotImplementedError

    def grounding_loss(self, surveyed: Tensor, text: Tensor, targets: GroundingTargets) -> Tensor:
        raise NotImplementedError

    def settle(self) -> None:
        """See `Trainable.settle`."""

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        raise NotImplementedError


class Encoder(Eyes):
    feature_size: int
    mirrors = False
    """Whether the last of what `bind` gives is a sign, which if negative gives the feature of the mirrored maps."""

    def forward(self, surveyed: Tensor, text: Tensor) -> Encoded:
        """Row by row: each frame with its own sentence."""
        raise NotImplementedError

    def bind(self, ids: Tensor) -> tuple[Tensor, ...]:
        """All the work that depends only on one instruction. `ids` is (1, tokens), from `wording`."""
        raise NotImplementedError

    def follow(self, surveyed: Tensor, *bound: Tensor) -> Encoded:
        """What `forward` gives for one frame and the bound instruction."""
        raise NotImplementedError

    def attention(self, surveyed: Tensor, text: Tensor) -> Attention | None:
        """For one frame, where the encoder has an action token."""
        return None
