"""The VLM encoder: a frame and the instruction go through a decoder, which is read at a learned action token."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import peft
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.errors import InputError
from mobile_vla.core.policy import Attention
from mobile_vla.models.backbones import load_backbone
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import LoraConfig, VlmConfig
from mobile_vla.models.encoder import Encoded, Encoder, Part
from mobile_vla.models.hub import fetch
from mobile_vla.models.resampler import Resampler

PADDING, IMAGE, ACTION = -1, -2, -3
"""Marks in a row of token ids. No text can produce them, so nothing is ever written over the prompt."""

_MOST_TEXT_TOKENS = 256
_MAP_SIZE = 16
_CELLS_PER_TOKEN = 4


class VlmEncoder(Encoder):
    def __init__(self, config: VlmConfig, compute: Compute) -> None:
        super().__init__()
        self._config, self._compute = config, compute
        self.backbone = backbone = load_backbone(config, compute)
        self.image_size, self.feature_size = config.image_size, backbone.width
        self._tokenizer, self._tokenizing = fetch(transformers.AutoTokenizer, config.backbone), threading.Lock()
        self._image_tokens = config.resampler_tokens or backbone.image_tokens
        self.resampler = (
            Resampler(backbone.width, backbone.image_tokens, config.resampler_tokens)
            if config.resampler_tokens
            else nn.Identity()
        )
        self.action_token = nn.Parameter(backbone.decoder.embed_tokens.weight.float().mean(dim=0))
        # Image tokens can say where the target is only if they are cells of the picture and follow its name.
        self._map_by_token = config.instruction_first and backbone.tokens_are_a_grid and not config.resampler_tokens
        cells = _CELLS_PER_TOKEN if self._map_by_token else _MAP_SIZE
        self.map_head = nn.Linear(backbone.width, cells**2) if config.grounding_map else None
        if self.map_head:
            nn.init.constant_(self.map_head.bias, -4.0)
        self._adapted: dict[Part, list[nn.Parameter]] = {
            "vision": _add_lora(backbone.tower, config.lora) if config.tower == "lora" else [],
            "survey": _adapt_projector(backbone.projector, config),
            "language": _add_lora(backbone.decoder, config.lora) if config.decoder == "lora" else [],
        }

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        return self._adapted | {
            "survey": [*self._adapted["survey"], *self.resampler.parameters()],
            "control": [self.action_token, *(self.map_head.parameters() if self.map_head else ())],
        }

    def see(self, frames: Tensor) -> Tensor:
        """A tower that learns cannot be cached, so then the pixels themselves are the frozen features."""
        return frames.float() if self._adapted["vision"] else self._look(frames)

    def survey(self, seen: Tensor) -> Tensor:
        patches = self._look(seen) if self._adapted["vision"] else seen
        with self._compute.autocast():
            return self.resampler(self.backbone.project(patches.to(self._compute.dtype))).float()

    def read(self, sentences: Sequence[str]) -> Tensor:
        rows = torch.full((len(sentences), _MOST_TEXT_TOKENS + self._image_tokens + 2), PADDING)
        for row, sentence in zip(rows, sentences, strict=True):
            prompt = self._config.prompt.replace("{instruction}", self._config.instruction_override or sentence)
            with self._tokenizing:
                texts = self.backbone.around_image(prompt, self._config.instruction_first)
                before, after = self._tokenizer(list(texts), add_special_tokens=False)["input_ids"]
            if len(before) + len(after) > _MOST_TEXT_TOKENS:
                raise InputError(f"The instruction {sentence[:40]!r}... passes {_MOST_TEXT_TOKENS} tokens. Shorten it.")
            ids = [*before, *[IMAGE] * self._image_tokens, *after, ACTION, self._tokenizer.eos_token_id]
            row[: len(ids)] = torch.tensor(ids)
        return rows.to(self._compute.device)

    def forward(self, surveyed: Tensor, text: Tensor) -> Encoded:
        ids, output = self._decode(surveyed, text)
        hidden = output.last_hidden_state.float()
        feature = functional.layer_norm(hidden[ids == ACTION], hidden.shape[-1:])
        if self.map_head is None:
            return Encoded(feature, None)
        if not self._map_by_token:
            return Encoded(feature, self.map_head(feature).unflatten(1, (_MAP_SIZE, _MAP_SIZE)).sigmoid())
        side = math.isqrt(self._image_tokens)
        cells = self.map_head(functional.layer_norm(hidden[ids == IMAGE], hidden.shape[-1:]))
        logits = functional.pixel_shuffle(cells.view(len(ids), side, side, -1).permute(0, 3, 1, 2), _CELLS_PER_TOKEN)
        return Encoded(feature, logits[:, 0].sigmoid())

    def attention(self, surveyed: Tensor, text: Tensor) -> Attention:
        """The mean over layers and heads. It switches the decoder's kernels, so nothing else may run meanwhile."""
        decoder = self.backbone.decoder
        fast = decoder.config._attn_implementation
        decoder.set_attn_implementation("eager")
        try:
            ids, output = self._decode(surveyed, text, output_attentions=True)
        finally:
            decoder.set_attn_implementation(fast)
        weights, ids = torch.stack(output.attentions)[:, 0, :, -1].float().mean(dim=(0, 1)).cpu(), ids[0].cpu()
        rows = (
            math.isqrt(self._image_tokens)
            if self.backbone.tokens_are_a_grid and not self._config.resampler_tokens
            else 1
        )
        words = [self._tokenizer.decode([token]) for token in ids[ids >= 0].tolist()]
        return Attention(
            weights[ids == IMAGE].view(rows, -1).numpy(), tuple(zip(words, weights[ids >= 0].tolist(), strict=True))
        )

    def _look(self, frames: Tensor) -> Tensor:
        pixels = frames.float() / 255
        pixels = (pixels - pixels.new_tensor(self.backbone.mean)) / pixels.new_tensor(self.backbone.std)
        with self._compute.autocast():
            return self.backbone.look(pixels.permute(0, 3, 1, 2).to(self._compute.dtype))

    def _decode(self, surveyed: Tensor, text: Tensor, **options: Any) -> tuple[Tensor, Any]:
        # The decoder is causal: what follows an action token cannot change it, so it needs no mask and no work.
        ids = text[:, : int((text == ACTION).nonzero()[:, 1].max()) + 1]
        embeddings = self.backbone.decoder.embed_tokens(ids.clamp(min=0))
        embeddings = embeddings.masked_scatter((ids == IMAGE)[..., None], surveyed.to(embeddings.dtype))
        embeddings = torch.where((ids == ACTION)[..., None], self.action_token.to(embeddings.dtype), embeddings)
        with self._compute.autocast():
            return ids, self.backbone.decoder(inputs_embeds=embeddings, use_cache=False, **options)


def _add_lora(module: nn.Module, config: LoraConfig) -> list[nn.Parameter]:
    """On all its linear layers."""
    linear = [name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)]
    settings = peft.LoraConfig(
        r=config.rank, lora_alpha=config.alpha, lora_dropout=config.dropout, target_modules=linear
    )
    peft.inject_adapter_in_model(settings, module)
    adapters = [weight for name, weight in module.named_parameters() if "lora_" in name]
    for weight in adapters:
        weight.data = weight.data.float()
    return adapters


def _adapt_projector(projector: nn.Module, config: VlmConfig) -> list[nn.Parameter]:
    if config.projector == "full":
        return list(projector.float().parameters())
    return _add_lora(projector, config.lora) if config.projector == "lora" else []
