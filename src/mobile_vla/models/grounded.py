"""The grounded encoder: frozen patches, maps over them that the instruction steers, and a summary of the maps.

Where masks teach the maps, the controller sees only those, so it cannot learn what a room looks like, and it
cannot reach the target without the sentence. Colour and kind have a map each, and the target is where both
agree: that is what carries over to pairs that training never saw.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import GroundedConfig, Part
from mobile_vla.models.encoder import Encoded, GroundingTargets
from mobile_vla.models.map_encoder import CUES, SUMMARY_SIZE, MapEncoder
from mobile_vla.models.maps import SURFACES, TRAITS, context_block, map_loss, unpack
from mobile_vla.models.towers import COLOUR_CHANNELS, TextTower, load_image_tower

KEY = 16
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


class GroundedEncoder(MapEncoder):
    grounded_parts = frozenset(["survey", "language"])

    def __init__(self, config: GroundedConfig, compute: Compute) -> None:
        super().__init__()
        self.image_size, self._compute = config.image.size, compute
        self.image_tower = load_image_tower(config.image, compute.dtype)
        self.text_tower = TextTower(config.text, compute.dtype)
        self.wording = self.text_tower.wording
        self.surveyor = Surveyor(self.image_tower.width, config.width)
        self.reader = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(self.text_tower.width, 256),
            nn.GELU(),
            nn.Linear(256, TRAITS * (KEY + 1) + CUES),
        )
        self.add_controller(2 * self.image_tower.grid, config.feature_size)
        self.glance = (
            nn.Linear(_GLANCE_GRID**2 * (4 * SURFACES + TRAITS * KEY), SUMMARY_SIZE) if config.glance else None
        )

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        return {
            "survey": list(self.surveyor.parameters()),
            "language": list(self.reader.parameters()),
            "control": [*self.controller_weights(), *(self.glance.parameters() if self.glance else ())],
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
        coloured = surfaces[:, FIRST_THING] * colour
        glance = self.glance(_contrasts(surveyed.float())) if self.glance else 0.0
        return self.steer(coloured * kind, coloured, surfaces, cues.softmax(dim=1), glance)

    def grounding_loss(self, surveyed: Tensor, text: Tensor, targets: GroundingTargets) -> Tensor:
        queries, cues = self._ask(text)
        return map_loss(surveyed, queries, targets) + 0.5 * functional.cross_entropy(cues, targets.sides)

    def _ask(self, text: Tensor) -> tuple[Tensor, Tensor]:
        """A query for each trait, and logits for a few cues that say how to go, such as on which side."""
        queries, cues = self.reader(text).split([TRAITS * (KEY + 1), CUES], dim=1)
        return queries.unflatten(1, (TRAITS, KEY + 1)), cues


def _contrasts(surveyed: Tensor) -> Tensor:
    """How each part of the picture differs from the whole. Untaught maps are too flat for actions to learn from."""
    cells = functional.adaptive_avg_pool2d(surveyed.permute(0, 3, 1, 2), _GLANCE_GRID)
    contrasts = (cells - cells.mean(dim=(2, 3), keepdim=True)).flatten(1)
    return functional.layer_norm(contrasts, contrasts.shape[1:]) / 4
