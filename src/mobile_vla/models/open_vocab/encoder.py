"""The open-vocabulary encoder: frozen SigLIP says how like the named thing each patch is, and maps are made of that.

No layer that learns is shown a picture, a patch's embedding or a word. They get only how well a patch fits the name
beside other names, whether it has the named hue, and how like the floor it is. So they cannot learn a kind of thing,
or a simulator's look.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.core.wording import SLOT, Wording, WordingSpec
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import OpenVocabConfig, Part
from mobile_vla.models.encoder import Encoded, GroundingTargets
from mobile_vla.models.map_encoder import CUES, MapEncoder
from mobile_vla.models.maps import SURFACES, context_block, surface_loss
from mobile_vla.models.open_vocab.clutter import cluttered
from mobile_vla.models.open_vocab.hues import HUES, hue_shares
from mobile_vla.models.open_vocab.patch_meanings import PatchMeanings

_PROMPT = f"a photo of a {SLOT}."
_SHARPNESS = 30.0
"""From differences of cosines, which are small, to numbers near one."""
_SYNONYM = 0.925
"""A rival whose name means so nearly the same is no rival."""
_DOUBT = (-0.15, 0.4)
"""The mean and the spread of what training adds to a name's fit. Other kinds of thing are less plain than its own."""
_HUELESS = 0.15
"""The share of sentences in training whose hue is kept from it. Brown, black, white and grey have none."""
_EVIDENCE, _WIDTH, _ASKED = 9 + 8, 24, 6
_HUE_CUES = 4 * len(HUES)
_FLOOR_CUES = 4 + 4


class OpenVocabEncoder(MapEncoder):
    grounded_parts = frozenset(["survey", "language"])
    mirrors = True
    rivals: Tensor
    known: Tensor
    hue_of: Tensor

    def __init__(self, config: OpenVocabConfig, compute: Compute) -> None:
        super().__init__()
        self.siglip = siglip = PatchMeanings(config.backbone, compute.dtype)
        self.image_size = siglip.size
        spec = WordingSpec(template=_PROMPT, special_tokens=True, most_tokens=siglip.length, colours=config.colours)
        self.wording = Wording(siglip.tokenizer, spec)
        names = [*config.surroundings, *config.rivals, *(f"{colour} object" for colour in config.colours)]
        self._groups = len(config.surroundings), len(config.rivals), len(config.colours)
        self.register_buffer("known", siglip.phrases([_PROMPT.replace(SLOT, name) for name in names]), persistent=False)
        self.register_buffer("rivals", self.known.split(self._groups)[1].clone(), persistent=False)
        hue_of = [[float(colour == hue) for hue in HUES] for colour in config.colours]
        self.register_buffer("hue_of", torch.tensor(hue_of).reshape(-1, len(HUES)), persistent=False)
        self._read: dict[tuple[int, ...], Tensor] = {}
        self.surveyor = nn.Sequential(
            nn.Conv2d(len(config.surroundings) + 1 + _FLOOR_CUES, 2 * _WIDTH, 3, padding=1, padding_mode="replicate"),
            *(_Residual(context_block(2 * _WIDTH)) for _ in range(3)),
            nn.Conv2d(2 * _WIDTH, 4 * SURFACES, 1),
        )
        self.finder = nn.Sequential(
            nn.Conv2d(_EVIDENCE, _WIDTH, 3, padding=1, padding_mode="replicate"),
            nn.ReLU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.ReLU(),
            _Residual(nn.Sequential(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=2, dilation=2), nn.ReLU())),
            nn.Conv2d(_WIDTH, 2 * 4, 1),
            nn.PixelShuffle(2),
        )
        self.add_controller(2 * siglip.grid, config.feature_size)

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        return {
            "survey": list(self.surveyor.parameters()),
            "language": list(self.finder.parameters()),
            "control": self.controller_weights(),
        }

    def see(self, frames: Tensor) -> Tensor:
        """(frames, patches, ...): the meaning, its fit with each known name, its hues, and the cues for free floor."""
        patches = self.siglip.patches(frames)
        meanings = self.siglip.smoothed(patches)
        hues = functional.pixel_unshuffle(hue_shares(frames, 2 * self.siglip.grid), 2).flatten(2).mT
        cues = _floor_cues(frames, patches, self.siglip.grid)
        return torch.cat([meanings, meanings @ self.known.T, hues, cues], dim=2)

    def survey(self, seen: Tensor) -> Tensor:
        """The floor's cues give way to logits of the surfaces."""
        kept, cues = seen.tensor_split([-_FLOOR_CUES], dim=2)
        surroundings, rivals, _ = self._fits(kept)
        fits = torch.cat([surroundings, rivals.amax(dim=2, keepdim=True)], dim=2) - surroundings.mean(2, keepdim=True)
        logits = self.surveyor(self._as_image(torch.cat([fits, cues.float()], dim=2)))
        return torch.cat([kept, logits.flatten(2).mT.to(kept.dtype)], dim=2)

    def read(self, sentences: Sequence[str]) -> Tensor:
        """Many sentences name one thing, and the text tower is slow."""
        rows = [self.wording.ids(sentence) for sentence in sentences]
        for kind in {tuple(row[2:]) for row in rows} - self._read.keys():
            self._read[kind] = self.siglip.embed(torch.tensor([kind], device=self.known.device))[0]
        return torch.stack([torch.cat([self.known.new_tensor(row[:2]), self._read[tuple(row[2:])]]) for row in rows])

    def bind(self, ids: Tensor) -> tuple[Tensor, ...]:
        return torch.cat([ids[:, :2].float(), self.siglip.embed(ids[:, 2:])], dim=1), ids.new_ones(1).float()

    def forward(self, surveyed: Tensor, text: Tensor) -> Encoded:
        if not self.training:
            return self.follow(surveyed, text, text.new_ones(1))
        # The frames of a clip share a sentence. They are spoiled alike, or the memory would average it away.
        clips = functional.pad((text[1:] != text[:-1]).any(dim=1), (1, 0)).cumsum(dim=0)
        named = self._find(surveyed, text[:, None], _doubts(len(text), 1).to(text.device)[clips])[:, 0].sigmoid()
        return self._steer(*cluttered(named, self._surfaces(surveyed).softmax(dim=1), clips))

    def follow(self, surveyed: Tensor, *bound: Tensor) -> Encoded:
        text, sign = bound
        named, surfaces = self._find(surveyed, text[:, None])[:, 0].sigmoid(), self._surfaces(surveyed).softmax(dim=1)
        steered = self._steer(*(torch.where(sign > 0, maps, maps.flip(3)) for maps in (named, surfaces)))
        return Encoded(steered.feature, named[:, 0])

    def grounding_loss(self, surveyed: Tensor, text: Tensor, targets: GroundingTargets) -> Tensor:
        """Each frame is asked about a few of the sentences, and mostly about things that it shows or nearly does."""
        shares = targets.shares(2 * self.siglip.grid)
        things, matches = shares[:, FIRST_THING:], (targets.matches[:, FIRST_THING:] > 0).float()
        nearness = (matches.sum(dim=3) * (things.sum(dim=(2, 3)) > 0)[..., None]).amax(dim=1)
        asked = (nearness + 2.5 * torch.rand_like(nearness)).topk(min(_ASKED, len(text)), dim=1).indices
        matches = torch.take_along_dim(matches, asked[:, None, :, None], dim=2)
        named = torch.stack([matches.prod(dim=3), matches[..., 0]], dim=3)
        # A thin thing, such as a ladder, fills little of any cell.
        wanted = (2 * torch.einsum("nism,niyx->nsmyx", named, things)).clamp(max=1)
        logits = self._find(surveyed, text[asked], self.training * _doubts(*asked.shape).to(text.device))
        emphasis = 1 + 12 * things.sum(dim=1).sqrt() / (1 + things.sum(dim=(1, 2, 3))[:, None, None] / 30)
        cells = functional.binary_cross_entropy_with_logits(logits, wanted, emphasis[:, None, None])
        present = functional.binary_cross_entropy_with_logits(logits.amax(dim=(3, 4)), wanted.amax(dim=(3, 4)))
        return surface_loss(self._surfaces(surveyed), shares) + 10 * cells + 0.5 * present

    def _steer(self, named: Tensor, surfaces: Tensor) -> Encoded:
        no_side = torch.eye(CUES, device=named.device)[:1].expand(len(named), -1)
        return self.steer(named[:, 0], named[:, 1] * surfaces[:, FIRST_THING], surfaces, no_side)

    def _find(self, surveyed: Tensor, text: Tensor, doubts: Tensor | float = 0.0) -> Tensor:
        """From (frames, sentences, ...) to logits of two maps for each: of the target, and of things of its colour."""
        colour, has_kind, kind = text[..., :1], text[..., 1:2], text[..., 2:]
        surroundings, rivals, colours = (each[:, None] for each in self._fits(surveyed))
        fit = _SHARPNESS * kind @ surveyed[..., : self.siglip.width].float().mT + doubts
        others = (rivals - 100 * (kind @ self.rivals.T > _SYNONYM).float()[:, :, None]).topk(5, dim=3).values
        best, usual = rivals.amax(dim=3), surroundings.mean(dim=3)
        fit = has_kind * fit + (1 - has_kind) * best
        named = (colour == torch.arange(1, colours.shape[3] + 1, device=text.device)).float()[:, :, None]
        hue, has_colour = (colours * named).sum(dim=3), (colour > 0).float()
        evidence = [
            fit - usual,
            fit - surroundings.amax(dim=3),
            best - usual,
            torch.where(has_kind > 0, (2 * (fit - others.mean(dim=3))).clamp(max=3), 3.0),
            has_kind * (fit - rivals.mean(dim=3)) / 2,
            torch.where(colour > 0, (3 * (hue - (colours - 100 * named).amax(dim=3))).clamp(max=2), 2.0),
            has_colour * (hue - colours.mean(dim=3)),
            has_colour,
            colours.amax(dim=3) - usual,
        ]
        by_meaning = self._as_image(torch.stack(torch.broadcast_tensors(*evidence), dim=3).flatten(0, 1))
        by_hue = self._hue_evidence(surveyed, named[:, :, 0], by_meaning[:, (0, 3)])
        logits = self.finder(torch.cat([by_meaning, by_hue], dim=1))
        return logits.unflatten(0, fit.shape[:2]) - 3

    def _hue_evidence(self, surveyed: Tensor, colour: Tensor, fits: Tensor) -> Tensor:
        """Where the named hue is, where others are, and the mean of `fits` over what has that hue nearby."""
        wanted = colour @ self.hue_of
        if self.training:
            wanted = wanted * (torch.rand_like(wanted[..., :1]) > _HUELESS)
        hues = surveyed[..., -4 * SURFACES - _HUE_CUES : -4 * SURFACES].float().unflatten(2, (len(HUES), 4))
        named = self._as_image(torch.einsum("nphq,nsh->nspq", hues, wanted).flatten(0, 1))
        has_hue = wanted.sum(dim=2).flatten()[:, None, None, None]
        any_hue = self._as_image(hues.sum(dim=2).mean(dim=2, keepdim=True)).repeat_interleave(wanted.shape[1], dim=0)
        share = named.mean(dim=1, keepdim=True)
        nearby = functional.avg_pool2d(torch.cat([share, share * fits], dim=1), 5, 1, 2)
        means = nearby[:, 1:] / (nearby[:, :1] + 0.003)
        return torch.cat([3 * named, 3 * (has_hue * any_hue - share), means, has_hue.expand_as(share)], dim=1)

    def _fits(self, seen: Tensor) -> tuple[Tensor, ...]:
        fits = seen[..., self.siglip.width : self.siglip.width + len(self.known)]
        return (_SHARPNESS * fits.float()).split(self._groups, dim=2)

    def _surfaces(self, surveyed: Tensor) -> Tensor:
        return functional.pixel_shuffle(self._as_image(surveyed[..., -4 * SURFACES :].float()), 2)

    def _as_image(self, patches: Tensor) -> Tensor:
        return patches.mT.unflatten(2, (self.siglip.grid,) * 2)


def _doubts(frames: int, sentences: int) -> Tensor:
    return torch.normal(*_DOUBT, (frames, sentences, 1))


class _Residual(nn.Module):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def forward(self, values: Tensor) -> Tensor:
        return values + self.block(values)


def _floor_cues(frames: Tensor, patches: Tensor, grid: int) -> Tensor:
    """How like the floor underfoot each patch is, in meaning and in colour, and how like its neighbours it is."""
    square = patches.unflatten(1, (grid, grid))
    underfoot = functional.normalize(square[:, -1].mean(dim=1), dim=1)[:, None, None]
    below, right = torch.cat([square[:, 1:], square[:, -1:]], 1), torch.cat([square[:, :, 1:], square[:, :, -1:]], 2)
    rows = torch.linspace(-1, 1, grid, device=patches.device)[:, None, None].expand_as(square[..., :1])
    likeness = [4 * (square * other).sum(dim=3, keepdim=True) - 3 for other in (underfoot, below, right)]
    colours = functional.adaptive_avg_pool2d(frames.permute(0, 3, 1, 2).float(), 2 * grid)
    colours = colours / (colours.mean(dim=1, keepdim=True) + 30)
    unlike = (colours - colours[:, :, -3:].mean(dim=(2, 3), keepdim=True)).abs().sum(dim=1, keepdim=True)
    fine = functional.pixel_unshuffle((3 * unlike).clamp(max=2), 2).permute(0, 2, 3, 1)
    return torch.cat([*likeness, rows, fine], dim=3).flatten(1, 2)
