"""Maps as real rooms give them, for training: things everywhere, and a target that is large or off the floor."""

import torch
from torch import Tensor
from torch.nn import functional

from mobile_vla.core.episode import BACKGROUND, FIRST_THING, FLOOR

_SHARE = 0.12
"""Of clips."""
_TALLEST, _WIDEST, _HIGHEST = 6, 4, 8
"""In cells: how far a target may grow on each side, and how far it may move up or down."""


def _some(clips: Tensor) -> list[Tensor]:
    """The frames of each of a few clips."""
    return [clips == clip for clip in torch.nonzero(torch.rand(int(clips.max()) + 1) < _SHARE)[:, 0].tolist()]


def _floating(named: Tensor, surfaces: Tensor) -> tuple[Tensor, Tensor]:
    """Only the target's top is left, as of a thing on a thin stand. Where it meets the floor then tells nothing."""
    target, kept = named[:, :1], 0.2 + 0.4 * torch.rand(())
    rows = (target**2).sum(dim=3, keepdim=True)
    lower = (rows.cumsum(dim=2) - rows > kept * rows.sum(dim=2, keepdim=True)).float()
    cleared = lower * (functional.max_pool2d(target, 5, 1, 2) > 0.4)
    floor = functional.one_hot(torch.tensor(FLOOR, device=named.device), surfaces.shape[1])[:, None, None]
    return named * (1 - lower), torch.lerp(surfaces, floor.float(), cleared * torch.rand(()).sqrt())


def cluttered(named: Tensor, surfaces: Tensor, clips: Tensor) -> tuple[Tensor, Tensor]:
    """Both are (frames, maps, cells, cells). The frames that share a number in `clips` are changed alike."""
    named, surfaces, size = named.clone(), surfaces.clone(), named.shape[2:]
    for frames in _some(clips):
        named[frames], surfaces[frames] = _floating(named[frames], surfaces[frames])
    for frames in _some(clips):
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
