"""Where a picture has the hues that people name. SigLIP alone takes yellow for green, and orange for yellow."""

import torch
from torch import Tensor
from torch.nn import functional

HUES = {
    "red": (-20, 14),
    "orange": (14, 42),
    "yellow": (42, 72),
    "green": (72, 172),
    "blue": (172, 255),
    "purple": (255, 340),
}
"""In degrees."""
_EDGE = 10.0
"""Over so many degrees, one name gives way to the next."""
_GREYEST, _PLAINEST = 0.15, 0.55
"""The saturations below which a pixel has no hue, and above which it has all of it."""


def hue_shares(frames: Tensor, cells: int) -> Tensor:
    """uint8 (frames, size, size, 3) to (frames, HUES, cells, cells): how much of each cell has each hue."""
    rgb = functional.adaptive_avg_pool2d(frames.permute(0, 3, 1, 2).float() / 255, 4 * cells)
    red, green, blue = rgb.unbind(dim=1)
    brightest = rgb.amax(dim=1)
    saturation = (brightest - rgb.amin(dim=1)) / (brightest + 0.03)
    hue = torch.atan2((green - blue) * 3**0.5, 2 * red - green - blue + 1e-6).rad2deg()
    low, high = rgb.new_tensor(list(HUES.values())).T[:, :, None, None]
    apart = ((hue[:, None] - (low + high) / 2 + 180) % 360 - 180).abs()
    named = (0.5 + ((high - low) / 2 - apart) / _EDGE).clamp(0, 1)
    plain = ((saturation - _GREYEST) / (_PLAINEST - _GREYEST)).clamp(0, 1)
    return functional.avg_pool2d(named * plain[:, None], 4)
