"""From a frame's frozen features to what each column of the picture shows: floor, doorways and things.

The camera is unknown, so distances are guessed from the whole picture, as a person's would be.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import FIRST_THING, FLOOR
from mobile_vla.models.grounded import KEY
from mobile_vla.models.maps import SURFACES, context_block, unpack

_PATCH_WIDTH, _ROW_WIDTH, _COLUMN_WIDTH = 64, 24, 128


@dataclass(frozen=True)
class Scouted:
    """(frames, columns, ...). A place is its log distance and its bearing; a direction is its cosine and sine."""

    obstacles: Tensor
    thing: Tensor
    colours: Tensor
    kinds: Tensor
    doorway: Tensor
    doorway_at: Tensor
    doorway_through: Tensor
    walls: Tensor
    """(frames, 2)"""


class _ColumnBlock(nn.Module):
    """A column learns from its neighbours, and from the whole picture."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(1, _COLUMN_WIDTH)
        self.near = nn.Conv1d(_COLUMN_WIDTH, _COLUMN_WIDTH, 3, padding=dilation, dilation=dilation)
        self.whole = nn.Linear(_COLUMN_WIDTH, _COLUMN_WIDTH)
        self.out = nn.Conv1d(_COLUMN_WIDTH, _COLUMN_WIDTH, 1)

    def forward(self, columns: Tensor) -> Tensor:
        normal = self.norm(columns)
        return columns + self.out((self.near(normal) + self.whole(normal.mean(dim=2))[..., None]).relu())


class Scout(nn.Module):
    def __init__(self, tower_width: int, grid: int, colours: int, kinds: int) -> None:
        """It gives twice as many columns as `grid`."""
        super().__init__()
        self._tower_width = tower_width
        self.narrow = nn.Sequential(nn.Linear(tower_width, _PATCH_WIDTH), nn.ReLU(), nn.Dropout(0.1))
        self.surfaces = nn.Linear(4 * SURFACES, _PATCH_WIDTH)
        self.places = nn.Parameter(0.1 * torch.randn(grid, grid, _PATCH_WIDTH))
        self.blocks = nn.ModuleList(context_block(_PATCH_WIDTH) for _ in range(2))
        self.rows = nn.Sequential(nn.Conv2d(_PATCH_WIDTH, _ROW_WIDTH, 1), nn.ReLU())
        self.gather = nn.ConvTranspose1d(grid * _ROW_WIDTH, _COLUMN_WIDTH, 2, stride=2)
        self.outline = nn.Conv1d(4 * grid + 2, _COLUMN_WIDTH, 3, padding=1)
        self.columns = nn.Sequential(*map(_ColumnBlock, (1, 2, 4, 1, 3, 1)))
        self.out = nn.Conv1d(_COLUMN_WIDTH, 10, 1)
        self.out.weight.data *= 0.1
        # Each from its own key, so that no colour can come to suggest a kind.
        self.colours, self.kinds = nn.Linear(KEY, colours), nn.Linear(KEY, kinds)

    def forward(self, seen: Tensor, surveyed: Tensor, aspects: Tensor) -> Scouted:
        """`aspects` are the frames' widths over their heights, before they were squashed."""
        logits, keys = unpack(surveyed)
        surfaces = logits.softmax(dim=1)
        quarters = functional.pixel_unshuffle(surfaces, 2).permute(0, 2, 3, 1)
        patches = self.narrow(seen[..., : self._tower_width]) + self.surfaces(2 * quarters) + self.places
        patches = patches.permute(0, 3, 1, 2)
        for block in self.blocks:
            patches = patches + block(patches)
        leftness = torch.linspace(1, -1, surfaces.shape[3], device=seen.device).expand(len(seen), 1, -1)
        shape = 3 * aspects.log()[:, None, None].expand_as(leftness) - 1
        outline = torch.cat([2 * surfaces[:, FLOOR] - 1, 2 * surfaces[:, FIRST_THING], 2 * leftness, shape], dim=1)
        columns = self.gather(self.rows(patches).flatten(1, 2)) + self.outline(outline)
        obstacles, thing, doorway, at, through, walls = self.out(self.columns(columns)).mT.split([2, 1, 1, 2, 2, 2], 2)
        usual = torch.stack([torch.full_like(leftness, 0.7), leftness.atan()], dim=3)[:, 0]

        things = functional.avg_pool2d(surfaces[:, FIRST_THING], 2, stride=(2, 2)) ** 2 + 1e-5
        mean_keys = torch.einsum("nyx,nyxtk->nxtk", things / things.sum(dim=1, keepdim=True), keys[..., :KEY])
        colour_keys, kind_keys = mean_keys.repeat_interleave(2, dim=1).unbind(2)
        return Scouted(
            obstacles=usual + obstacles,
            thing=3 * thing[..., 0] - 2,
            colours=self.colours(colour_keys),
            kinds=self.kinds(kind_keys),
            doorway=3 * doorway[..., 0] - 1,
            doorway_at=usual + at,
            doorway_through=through,
            walls=walls.mean(dim=1),
        )
