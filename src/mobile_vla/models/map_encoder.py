"""From maps of the target and of the free floor to a feature. Every encoder that sees through maps ends here."""

import torch
from torch import Tensor, nn

from mobile_vla.core.episode import BARRIER, FIRST_THING, FLOOR
from mobile_vla.models.encoder import Encoded, Encoder

CUES = 4
_MAPS = 5
SUMMARY_SIZE = 128


class MapEncoder(Encoder):
    """These layers never see a picture, so one encoder can inherit them from another."""

    def add_controller(self, cells: int, feature_size: int) -> None:
        """For maps of `cells` by `cells`."""
        self.feature_size = feature_size
        self.summary = nn.Sequential(nn.Dropout(0.1), nn.Linear(_MAPS * 3 * cells, SUMMARY_SIZE), nn.GELU())
        self.blend = nn.Sequential(
            nn.Linear(SUMMARY_SIZE + 8 + CUES, 192), nn.GELU(), nn.Linear(192, feature_size), nn.GELU()
        )

    def controller_weights(self) -> list[nn.Parameter]:
        return [*self.summary.parameters(), *self.blend.parameters()]

    def steer(
        self, target: Tensor, coloured: Tensor, surfaces: Tensor, cues: Tensor, glance: Tensor | float = 0.0
    ) -> Encoded:
        """All are probabilities. `coloured` is where things of the named colour are."""
        things, barrier = surfaces[:, FIRST_THING], surfaces[:, BARRIER]
        maps = torch.stack([target, coloured, things + barrier, barrier, surfaces[:, FLOOR]], dim=1)
        summary = self.summary(_profiles(maps)) + glance
        return Encoded(self.blend(torch.cat([summary, _blob(target), 2 * cues], dim=1)), target)


def _profiles(maps: Tensor) -> Tensor:
    """For each map: how much of each column and row it fills, and how low it reaches in each column."""
    depth = torch.linspace(0.2, 1, maps.shape[2], device=maps.device)[:, None]
    fills = torch.cat([maps.mean(dim=2), maps.mean(dim=3)], dim=2)
    return torch.cat([(fills + 0.01).sqrt(), (maps * depth).amax(dim=2)], dim=2).flatten(1) - 0.1


def _blob(target: Tensor) -> Tensor:
    """How sure, how large and where the strongest patch of the map is, finer than one cell."""
    axis = torch.linspace(-1, 1, target.shape[1], device=target.device)
    peak = target.amax(dim=(1, 2))
    focus = target**3 + 1e-9
    focus = focus / focus.sum(dim=(1, 2), keepdim=True)
    numbers = [peak, torch.log1p(target.sum(dim=(1, 2))) / 3]
    for spread in (focus.sum(dim=1), focus.sum(dim=2)):
        centre = spread @ axis
        width = ((spread @ axis**2 - centre**2).clamp(min=0) + 1e-3).sqrt()
        numbers += [centre * peak.clamp(max=0.2) * 5, centre * peak, 3 * width * peak]
    return 2 * torch.stack(numbers, dim=1)
