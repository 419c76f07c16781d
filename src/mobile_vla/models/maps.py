"""What masks teach of each patch: which surfaces it shows, and keys that match the colour and kind of a sentence."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.models.encoder import GroundingTargets

TRAITS = 2
SURFACES = FIRST_THING + 1
"""Floor, background, barrier and thing, told apart on a grid twice as fine as the patches."""


def context_block(width: int) -> nn.Module:
    """To be added to its input: what a patch learns from its neighbours."""
    return nn.Sequential(
        nn.GroupNorm(1, width),
        nn.Conv2d(width, width, 3, padding=1),
        nn.ReLU(),
        nn.Dropout2d(0.1),
        nn.Conv2d(width, width, 1),
    )


def unpack(surveyed: Tensor) -> tuple[Tensor, Tensor]:
    """Surface logits (frames, surfaces, 2 grid, 2 grid), and keys (frames, grid, grid, traits, key + 1)."""
    surfaces, keys = surveyed[..., : 4 * SURFACES], surveyed[..., 4 * SURFACES :]
    keys = functional.pad(keys.unflatten(3, (TRAITS, -1)), (0, 1), value=1.0)
    return functional.pixel_shuffle(surfaces.permute(0, 3, 1, 2).contiguous(), 2), keys


def surface_loss(logits: Tensor, shares: Tensor) -> Tensor:
    surfaces = torch.cat([shares[:, :FIRST_THING], shares[:, FIRST_THING:].sum(1, keepdim=True)], dim=1)
    return functional.cross_entropy(logits, surfaces, weight=surfaces.new_tensor([1.0, 1.0, 2.0, 6.0]))


def map_loss(surveyed: Tensor, queries: Tensor, targets: GroundingTargets) -> Tensor:
    """`queries` is (sentences, traits, key + 1)."""
    surface_logits, keys = unpack(surveyed.float())
    shares = targets.shares(surface_logits.shape[-1])

    # Traits are judged only on things, and a small, far thing counts for more than its few patches.
    things = functional.avg_pool2d(shares[:, FIRST_THING:], 2).flatten(2)
    things = things / things.sum(dim=2, keepdim=True).clamp(min=0.05) ** 0.75
    frame, patch = things.sum(dim=1).nonzero(as_tuple=True)
    mix = things[frame, :, patch]
    matches = targets.matches[frame, FIRST_THING:]
    weight = torch.einsum("pi,pist->pst", mix, (matches >= 0).float())
    wanted = torch.einsum("pi,pist->pst", mix, (matches > 0).float()) / weight.clamp(min=1e-6)
    logits = torch.einsum("ptk,stk->pst", keys.flatten(1, 2)[frame, patch], queries)
    errors = functional.binary_cross_entropy_with_logits(
        logits, wanted, pos_weight=logits.new_tensor(2.0), reduction="none"
    )
    return surface_loss(surface_logits, shares) + 6 * (errors * weight).sum() / weight.sum().clamp(min=1e-3)
