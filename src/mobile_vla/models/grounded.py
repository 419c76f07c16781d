"""The grounded encoder: frozen patches, maps over them that the instruction steers, and a summary of the maps.

Where masks teach the maps, the controller sees only those, so it cannot learn what a room looks like, and it
cannot reach the target without the sentence. Colour and kind have a map each, and the target is where both
agree: that is what carries over to pairs that training never saw.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import BARRIER, FIRST_THING, FLOOR
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import GroundedConfig, Part
from mobile_vla.models.encoder import Encoded, Encoder, GroundingTargets
from mobile_vla.models.maps import SURFACES, TRAITS, context_block, map_loss, unpack
from mobile_vla.models.towers import COLOUR_CHANNELS, TextTower, load_image_tower

KEY = 16
_CUES = 4
_MAPS = 5
_GLANCE_GRID = 7


class Surveyor(nn.Module):
    """Patches to surface logits, a key for colour and a key for kind. No hue reaches the last."""

    def __init__(self, tower_width: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Conv2d(tower_width, width, 1), nn.ReLU(), nn.Dropout2d(0.1))
        self.blocks = nn.ModuleList(context_block(width) for _ in range(2))
        self.kind = nn.Conv2d(width, KEY, 1)
        self.tint = nn.Sequential(nn.Conv2d(width + COLOUR_CHANNELS, width, 1), nn.ReLU())
        self.surfaces_and_colour = nn.Conv2d(2 * width, 4 * SURFACES + KEY, 1)

    def forward(self, seen: Tensor) -> Tensor:
        patches, colours = (part.permute(0, 3, 1, 2) for part in seen.tensor_split([-COLOUR_CHANNELS], dim=3))
        shape = self.narrow(patches.contiguous(memory_format=torch.channels_last))
        for block in self.blocks:
            shape = shape + block(shape)
        tinted = torch.cat([shape, self.tint(torch.cat([shape, colours], dim=1))], dim=1)
        return torch.cat([self.surfaces_and_colour(tinted), self.kind(shape)], dim=1).permute(0, 2, 3, 1)


class GroundedEncoder(Encoder):
    grounded_parts = frozenset(["survey", "language"])

    def __init__(self, config: GroundedConfig, compute: Compute) -> None:
        super().__init__()
        self.image_size, self.feature_size, self._compute = config.image.size, config.feature_size, compute
        self.image_tower = load_image_tower(config.image, compute.dtype)
        self.text_tower = TextTower(config.text, compute.dtype)
        self.wording = self.text_tower.wording
        self.surveyor = Surveyor(self.image_tower.width, config.width)
        self.reader = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(self.text_tower.width, 256),
            nn.GELU(),
            nn.Linear(256, TRAITS * (KEY + 1) + _CUES),
        )
        cells = 2 * self.image_tower.grid
        self.summary = nn.Sequential(nn.Dropout(0.1), nn.Linear(_MAPS * 3 * cells, 128), nn.GELU())
        self.glance = nn.Linear(_GLANCE_GRID**2 * (4 * SURFACES + TRAITS * KEY), 128) if config.glance else None
        self.blend = nn.Sequential(
            nn.Linear(128 + 8 + _CUES, 192), nn.GELU(), nn.Linear(192, config.feature_size), nn.GELU()
        )

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        return {
            "survey": list(self.surveyor.parameters()),
            "language": list(self.reader.parameters()),
            "control": [
                *self.summary.parameters(),
                *self.blend.parameters(),
                *(self.glance.parameters() if self.glance else ()),
            ],
        }

    def see(self, frames: Tensor) -> Tensor:
        return self.image_tower(frames)

    def read(self, sentences: Sequence[str]) -> Tensor:
        return self.text_tower(sentences)

    def survey(self, seen: Tensor) -> Tensor:
        with self._compute.autocast():
            return self.surveyor(seen.to(self._compute.dtype)).float()

    def forward(self, surveyed: Tensor, text: Tensor) -> Encoded:
        return self.follow(surveyed, *self._ask(text))

    def bind(self, ids: Tensor) -> tuple[Tensor, ...]:
        return self._ask(self.text_tower.embed(ids, torch.ones_like(ids)))

    def follow(self, surveyed: Tensor, *bound: Tensor) -> Encoded:
        queries, cues = bound
        surface_logits, keys = unpack(surveyed.float())
        traits = torch.einsum("nyxtk,ntk->ntyx", keys, queries).sigmoid()
        colour, kind = functional.interpolate(traits, scale_factor=2).unbind(1)
        surfaces = surface_logits.softmax(dim=1)
        things, barrier = surfaces[:, FIRST_THING], surfaces[:, BARRIER]
        target = things * colour * kind
        maps = torch.stack([target, things * colour, things + barrier, barrier, surfaces[:, FLOOR]], dim=1)
        summary = self.summary(_profiles(maps))
        if self.glance:
            summary = summary + self.glance(_contrasts(surveyed.float()))
        return Encoded(self.blend(torch.cat([summary, _blob(target), 2 * cues.softmax(dim=1)], dim=1)), target)

    def grounding_loss(self, surveyed: Tensor, text: Tensor, targets: GroundingTargets) -> Tensor:
        queries, cues = self._ask(text)
        return map_loss(surveyed, queries, targets) + 0.5 * functional.cross_entropy(cues, targets.sides)

    def _ask(self, text: Tensor) -> tuple[Tensor, Tensor]:
        """A query for each trait, and logits for a few cues that say how to go, such as on which side."""
        queries, cues = self.reader(text).split([TRAITS * (KEY + 1), _CUES], dim=1)
        return queries.unflatten(1, (TRAITS, KEY + 1)), cues


def _profiles(maps: Tensor) -> Tensor:
    """For each map: how much of each column and row it fills, and how low it reaches in each column."""
    depth = torch.linspace(0.2, 1, maps.shape[2], device=maps.device)[:, None]
    fills = torch.cat([maps.mean(dim=2), maps.mean(dim=3)], dim=2)
    return torch.cat([(fills + 0.01).sqrt(), (maps * depth).amax(dim=2)], dim=2).flatten(1) - 0.1


def _contrasts(surveyed: Tensor) -> Tensor:
    """How each part of the picture differs from the whole. Untaught maps are too flat for actions to learn from."""
    cells = functional.adaptive_avg_pool2d(surveyed.permute(0, 3, 1, 2), _GLANCE_GRID)
    contrasts = (cells - cells.mean(dim=(2, 3), keepdim=True)).flatten(1)
    return functional.layer_norm(contrasts, contrasts.shape[1:]) / 4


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
