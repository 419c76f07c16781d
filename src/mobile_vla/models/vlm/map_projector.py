"""A projector that masks teach, for a tower that is cut short of the layer that its own projector expects.

It keeps of each patch only what masks can check, so the decoder cannot learn the look of the training rooms. It
also marks the patches that match the instruction's words. A decoder left to do that takes the target to be whatever
stands where targets usually do, and never learns the names.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.models.maps import SURFACES, TRAITS, context_block, unpack

_KEY = 8
_WIDTH = 96
_CHANNELS = 4 * SURFACES + TRAITS * _KEY
_SHOWN = 4 * (SURFACES + 1)
"""Of each quarter of a patch, its surfaces and whether it is the target."""
_TARGET_GAIN = 3.0
_GAIN = 4.0
"""Tokens must be about as large as what the decoder's first layers add to them, or those drown the picture."""


class MapProjector(nn.Module):
    def __init__(self, tower_width: int, patches_per_side: int, tokens: int, width: int) -> None:
        """Each of the `tokens` stands for a square of `patches_per_side` patches."""
        super().__init__()
        self._patches_per_side = patches_per_side
        self.narrow = nn.Sequential(nn.Conv2d(tower_width, _WIDTH, 1), nn.ReLU())
        self.blocks = nn.ModuleList(context_block(_WIDTH) for _ in range(2))
        self.maps = nn.Conv2d(_WIDTH, _CHANNELS, 1)
        self.reader = nn.Linear(width, TRAITS * (_KEY + 1))
        self.embed = nn.Linear(_SHOWN * patches_per_side**2, width)
        self.embed.weight.data *= _GAIN
        self.places = nn.Parameter(0.1 * _GAIN * torch.randn(tokens, width))
        self.placed = nn.Parameter(torch.zeros(tokens, _SHOWN * patches_per_side**2, width))
        """What those mean in each square of the picture, so that even plain averaging keeps where they are."""

    def surveying(self) -> list[nn.Parameter]:
        return [
            weight for layers in (self.narrow, self.blocks, self.maps, self.reader) for weight in layers.parameters()
        ]

    def embedding(self) -> list[nn.Parameter]:
        return [*self.embed.parameters(), self.places, self.placed]

    def survey(self, patches: Tensor) -> Tensor:
        """(frames, patches, tower_width) to (frames, grid, grid, channels), as `maps.unpack` reads it."""
        hidden = self.narrow(patches.unflatten(1, (math.isqrt(patches.shape[1]), -1)).permute(0, 3, 1, 2))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.maps(hidden).permute(0, 2, 3, 1)

    def ask(self, words: Tensor) -> Tensor:
        """From (sentences, width), the sum of the embeddings of each one's tokens, to a query for each trait."""
        return self.reader(words).unflatten(1, (TRAITS, -1))

    def forward(self, surveyed: Tensor, queries: Tensor) -> Tensor:
        """To (frames, tokens, width)."""
        surfaces = surveyed[..., : 4 * SURFACES].unflatten(3, (SURFACES, 4)).softmax(dim=3)
        colour, kind = (unpack(surveyed)[1] * queries[:, None, None]).sum(dim=4).sigmoid().split(1, dim=3)
        target = surfaces[..., FIRST_THING, :] * colour * kind
        patches = torch.cat([surfaces.flatten(3) - 1 / SURFACES, _TARGET_GAIN * target], dim=3).permute(0, 3, 1, 2)
        squares = functional.pixel_unshuffle(patches, self._patches_per_side).flatten(2).transpose(1, 2)
        placed = (squares.transpose(0, 1) @ self.placed).transpose(0, 1)
        return self.embed(squares) + self.places + placed
