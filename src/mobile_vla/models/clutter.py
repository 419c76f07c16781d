"""Maps as real rooms give them, for training: things everywhere, and a target that is large or off the floor."""

import torch
from torch import Tensor
from torch.nn import functional

from mobile_vla.core.episode import BACKGROUND, FIRST_THING

_SHARE = 0.25
"""Of clips."""
_TALLEST, _WIDEST, _HIGHEST = 6, 4, 8
"""In cells: how far a target may grow on each side, and how far it may move up or down."""


def cluttered(named: Tensor, surfaces: Tensor, clips: Tensor) -> tuple[Tensor, Tensor]:
    """Both are (frames, maps, cells, cells). The frames that share a number in `clips` are changed alike."""
    named, surfaces, size = named.clone(), surfaces.clone(), named.shape[2:]
    for clip in torch.nonzero(torch.rand(int(clips.max()) + 1) < _SHARE)[:, 0].tolist():
        frames = clips == clip
        tall, wide = (int(torch.randint(most + 1, ())) for most in (_TALLEST, _WIDEST))
        grown = functional.max_pool2d(named[frames], (2 * tall + 1, 2 * wide + 1), 1, (tall, wide))
        lift = int(torch.randint(-_HIGHEST, _HIGHEST + 1, ()))
        named[frames] = functional.pad(grown, (0, 0, -lift, lift))
        for surface in (BACKGROUND, FIRST_THING):
            noise = functional.interpolate(torch.randn(len(grown), 1, 3, 5, device=named.device), size, mode="bicubic")
            covered = (4 * (noise + torch.rand(()) - 0.7)).sigmoid()
            painted = surfaces[frames] * (1 - covered)
            painted[:, surface] += covered[:, 0]
            surfaces[frames] = painted
    return named, surfaces
