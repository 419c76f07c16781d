"""A VLM's backbone, adapted, and the way from a frame to its image tokens. The encoder and the planner share it."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from mobile_vla.core.errors import InputError
from mobile_vla.core.wording import Wording, WordingSpec
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import Part, VlmConfig
from mobile_vla.models.encoder import Eyes, GroundingTargets
from mobile_vla.models.hub import fetch
from mobile_vla.models.maps import map_loss
from mobile_vla.models.vlm.backbones import load_backbone
from mobile_vla.models.vlm.lora import add_lora, merge_lora
from mobile_vla.models.vlm.map_projector import MapProjector
from mobile_vla.models.vlm.resampler import Resampler

PADDING, IMAGE = -1, -2
"""Marks in a row of token ids. No text can produce them, so nothing is ever written over the prompt."""

MOST_TEXT_TOKENS = 256


class VlmEyes(Eyes):
    def __init__(self, config: VlmConfig, compute: Compute, writes: bool = False) -> None:
        """`writes` also loads the vocabulary's output layer. Whoever builds it then calls `word`."""
        super().__init__()
        self._config, self._compute, self.image_size = config, compute, config.image_size
        self.backbone = backbone = load_backbone(config, compute, writes)
        self.image_tokens = config.resampler_tokens or backbone.image_tokens
        self.tokenizer = fetch(transformers.AutoTokenizer, config.backbone)
        self.end_id: int = self.tokenizer.eos_token_id
        self._looks_in_survey = config.tower == "lora"
        self.map_projector = self._new_projector() if config.projector == "maps" else None
        self.grounded_parts = frozenset(["survey"] if self.map_projector else [])
        self.resampler = (
            Resampler(backbone.width, backbone.image_tokens, config.resampler_tokens)
            if config.resampler_tokens
            else nn.Identity()
        )
        self._adapted: dict[Part, list[nn.Parameter]] = {
            "vision": add_lora(backbone.tower, config.lora) if config.tower == "lora" else [],
            "survey": _adapt_projector(backbone.projector, config),
            "language": add_lora(backbone.decoder, config.lora) if config.decoder == "lora" else [],
        }

    def word(self, template: str) -> None:
        """Sets the text that goes round the instruction."""
        spec = WordingSpec(template=template, most_tokens=MOST_TEXT_TOKENS)
        self.wording = Wording(self.tokenizer.backend_tokenizer, spec)

    def ids_of(self, text: str) -> list[int]:
        return self.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        resampling = list(self.resampler.parameters())
        if self.map_projector:
            control = [*self.map_projector.embedding(), *resampling]
            return self._adapted | {"survey": self.map_projector.surveying(), "control": control}
        return self._adapted | {"survey": [*self._adapted["survey"], *resampling], "control": []}

    def see(self, frames: Tensor) -> Tensor:
        """A tower that learns cannot be cached, so then the pixels themselves are the frozen features."""
        return frames.float() if self._looks_in_survey else self._look(frames)

    def survey(self, seen: Tensor) -> Tensor:
        patches = (self._look(seen) if self._looks_in_survey else seen).to(self._compute.dtype)
        with self._compute.autocast():
            if self.map_projector:
                return self.map_projector.survey(patches).float()
            return self.resampler(self.backbone.project(patches)).float()

    def read(self, sentences: Sequence[str]) -> Tensor:
        return self.padded([self.wording.ids(sentence) for sentence in sentences], MOST_TEXT_TOKENS)

    def padded(self, rows: Sequence[Sequence[int]], length: int = 0) -> Tensor:
        length = length or max(map(len, rows))
        return torch.tensor([[*row, *[PADDING] * (length - len(row))] for row in rows], device=self._compute.device)

    @torch.no_grad()
    def settle(self) -> None:
        # Rounding a merged weight to fewer bits would lose much of a small adapter.
        if self._compute.dtype == torch.float32 and not self._config.bits:
            merge_lora(self.backbone)
        self._looks_in_survey = False

    def grounding_loss(self, surveyed: Tensor, text: Tensor, targets: GroundingTargets) -> Tensor:
        (queries,) = self.ask(text[:, : int((text >= 0).nonzero()[:, 1].max()) + 1])
        return map_loss(surveyed, queries, targets)

    def ask(self, ids: Tensor) -> tuple[Tensor, ...]:
        """What the projector needs of each row's words: the queries of `maps`, and nothing for any other."""
        if self.map_projector is None:
            return ()
        spoken = (ids >= 0) & (ids != self.end_id)
        words = self.backbone.decoder.embed_tokens(ids.clamp(min=0)) * spoken[..., None]
        return (self.map_projector.ask(words.sum(dim=1, dtype=torch.float32)),)

    def tokens(self, surveyed: Tensor, *queries: Tensor) -> Tensor:
        """(frames, image tokens, width)"""
        if self.map_projector:
            with self._compute.autocast():
                surveyed = self.resampler(self.map_projector(surveyed.float(), *queries))
        return surveyed.to(self._compute.dtype)

    def embed(self, ids: Tensor, tokens: Tensor) -> Tensor:
        """`tokens` take the places that IMAGE marks, in order."""
        return self.backbone.decoder.embed_tokens(ids.clamp(min=0)).masked_scatter((ids == IMAGE)[..., None], tokens)

    def decode(self, embeddings: Tensor, cache: Any = None, **options: Any) -> Any:
        with self._compute.autocast():
            return self.backbone.decoder(inputs_embeds=embeddings, cache=cache, use_cache=cache is not None, **options)

    def open(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's keys and values for the start of a prompt, each (layers, rows, heads, tokens, size)."""
        cache = transformers.DynamicCache()
        self.decode(self.backbone.decoder.embed_tokens(ids), cache)
        return torch.stack([each.keys for each in cache.layers]), torch.stack([each.values for each in cache.layers])

    def cache_of(self, keys: Tensor, values: Tensor) -> Any:
        """From what `open` gave, which decoding on from there leaves as it is."""
        cache = transformers.DynamicCache()
        for layer in range(len(self.backbone.decoder.layers)):
            cache.update(keys[layer], values[layer], layer)
        return cache

    def _new_projector(self) -> MapProjector:
        backbone = self.backbone
        if not backbone.tokens_are_a_grid or self._config.tower != "frozen":
            raise InputError("The `maps` projector needs a frozen tower whose tokens are a grid, as SmolVLM's are.")
        backbone.projector = nn.Identity()
        return MapProjector(backbone.tower_width, backbone.patches_per_side, backbone.image_tokens, backbone.width)

    def _look(self, frames: Tensor) -> Tensor:
        planes = frames.permute(0, 3, 1, 2).float()
        mean, std = (255 * planes.new_tensor(each)[:, None, None] for each in (self.backbone.mean, self.backbone.std))
        with self._compute.autocast():
            return self.backbone.look(((planes - mean) / std).to(self._compute.dtype))


def _adapt_projector(projector: nn.Module, config: VlmConfig) -> list[nn.Parameter]:
    if config.projector == "full":
        return list(projector.float().parameters())
    return add_lora(projector, config.lora) if config.projector == "lora" else []
