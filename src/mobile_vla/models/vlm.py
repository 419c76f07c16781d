"""The VLM encoder: a frame and the instruction go through a decoder, which is read at a learned action token."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.errors import InputError
from mobile_vla.core.policy import Attention
from mobile_vla.core.wording import SLOT, Wording, WordingSpec
from mobile_vla.models.backbones import load_backbone
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import Part, VlmConfig
from mobile_vla.models.encoder import SIDES, Encoded, Encoder, GroundingTargets
from mobile_vla.models.hub import fetch
from mobile_vla.models.lora import add_lora, merge_lora
from mobile_vla.models.map_projector import MapProjector
from mobile_vla.models.maps import map_loss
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
        self._image_tokens = config.resampler_tokens or backbone.image_tokens

        tokenizer = fetch(transformers.AutoTokenizer, config.backbone)
        before, after = backbone.around_image(config.prompt.replace(SLOT, config.instruction_override or SLOT), config)
        varying, fixed = (before, after) if config.instruction_first else (after, before)
        self.wording = Wording(
            tokenizer.backend_tokenizer, WordingSpec(template=varying, most_tokens=_MOST_TEXT_TOKENS)
        )
        self._fixed_ids: list[int] = tokenizer.encode(fixed, add_special_tokens=False)
        """The text on the side of the image that does not hold the instruction."""
        self._end_id: int = tokenizer.eos_token_id
        self._looks_in_survey = config.tower == "lora"
        self._settled_opening: tuple[Tensor, Tensor] | None = None

        self.map_projector = self._new_projector() if config.projector == "maps" else None
        self.grounded_parts = frozenset(["survey"] if self.map_projector else [])
        self.resampler = (
            Resampler(backbone.width, backbone.image_tokens, config.resampler_tokens)
            if config.resampler_tokens
            else nn.Identity()
        )
        self.action_token = nn.Parameter(backbone.decoder.embed_tokens.weight.mean(dim=0, dtype=torch.float32))
        # Image tokens can say where the target is only if they are cells of the picture and follow its name.
        self._is_grid = backbone.tokens_are_a_grid and not config.resampler_tokens
        self._map_by_token = config.instruction_first and self._is_grid
        cells = _CELLS_PER_TOKEN if self._map_by_token else _MAP_SIZE
        self.map_head = nn.Linear(backbone.width, cells**2) if config.grounding_map else None
        self.side_head = nn.Linear(backbone.width, len(SIDES)) if config.grounding_map else None
        if self.map_head:
            nn.init.constant_(self.map_head.bias, -4.0)
        self._adapted: dict[Part, list[nn.Parameter]] = {
            "vision": add_lora(backbone.tower, config.lora) if config.tower == "lora" else [],
            "survey": _adapt_projector(backbone.projector, config),
            "language": add_lora(backbone.decoder, config.lora) if config.decoder == "lora" else [],
        }

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        heads = filter(None, (self.map_head, self.side_head))
        control = [self.action_token, *(weight for head in heads for weight in head.parameters())]
        if self.map_projector:
            control += [*self.map_projector.embedding(), *self.resampler.parameters()]
            return self._adapted | {"survey": self.map_projector.surveying(), "control": control}
        return self._adapted | {"survey": [*self._adapted["survey"], *self.resampler.parameters()], "control": control}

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
        rows = torch.full((len(sentences), _MOST_TEXT_TOKENS + len(self._fixed_ids) + self._image_tokens + 2), PADDING)
        for row, sentence in zip(rows, sentences, strict=True):
            texts = self.wording.ids(sentence), self._fixed_ids
            before, after = texts if self._config.instruction_first else texts[::-1]
            ids = [*before, *[IMAGE] * self._image_tokens, *after, ACTION, self._end_id]
            row[: len(ids)] = torch.tensor(ids)
        return rows.to(self._compute.device)

    def forward(self, surveyed: Tensor, text: Tensor) -> Encoded:
        # A checkpointed layer is run twice, and so cannot write to a cache.
        if self._config.instruction_first and not self._config.gradient_checkpointing:
            return self._forward_sharing_openings(surveyed, text)
        ids, output = self._decode_whole(surveyed, text)
        hidden = output.last_hidden_state
        return self._read_out(hidden[ids == IMAGE].unflatten(0, (len(ids), -1)), hidden[ids == ACTION])

    def bind(self, ids: Tensor) -> tuple[Tensor, ...]:
        """The decoder's keys and values for all before the image, the embeddings of all after it, and `_ask`."""
        fixed = ids.new_tensor([self._fixed_ids])
        before, after = (ids, fixed) if self._config.instruction_first else (fixed, ids)
        queries = self._ask(torch.cat([before, after], dim=1))
        return *(self._settled_opening or self._open(before)), self._ending(after), *queries

    def follow(self, surveyed: Tensor, *bound: Tensor) -> Encoded:
        keys, values, ending, *queries = bound
        return self._continue(self._tokens(surveyed, *queries), keys, values, ending)

    @torch.no_grad()
    def settle(self) -> None:
        # Rounding a merged weight to fewer bits would lose much of a small adapter.
        if self._compute.dtype == torch.float32 and not self._config.bits:
            merge_lora(self.backbone)
        self._looks_in_survey = False
        if not self._config.instruction_first:
            self._settled_opening = self._open(torch.tensor([self._fixed_ids], device=self._compute.device))

    def grounding_loss(self, surveyed: Tensor, text: Tensor, targets: GroundingTargets) -> Tensor:
        (queries,) = self._ask(_up_to_action(text))
        return map_loss(surveyed, queries, targets)

    def attention(self, surveyed: Tensor, text: Tensor) -> Attention:
        """The mean over layers and heads."""
        ids, output = self._decode_whole(surveyed, text, output_attentions=True)
        weights, ids = torch.stack(output.attentions)[:, 0, :, -1].float().mean(dim=(0, 1)).cpu(), ids[0].cpu()
        words = [self.wording.tokenizer.decode([token], skip_special_tokens=False) for token in ids[ids >= 0].tolist()]
        return Attention(
            weights[ids == IMAGE].view(math.isqrt(self._image_tokens) if self._is_grid else 1, -1).numpy(),
            tuple(zip(words, weights[ids >= 0].tolist(), strict=True)),
        )

    def _new_projector(self) -> MapProjector:
        backbone = self.backbone
        if not backbone.tokens_are_a_grid or self._config.tower != "frozen":
            raise InputError("The `maps` projector needs a frozen tower whose tokens are a grid, as SmolVLM's are.")
        backbone.projector = nn.Identity()
        return MapProjector(backbone.tower_width, backbone.patches_per_side, backbone.image_tokens, backbone.width)

    def _look(self, frames: Tensor) -> Tensor:
        pixels = frames.float() / 255
        pixels = (pixels - pixels.new_tensor(self.backbone.mean)) / pixels.new_tensor(self.backbone.std)
        with self._compute.autocast():
            return self.backbone.look(pixels.permute(0, 3, 1, 2).to(self._compute.dtype))

    def _ask(self, ids: Tensor) -> tuple[Tensor, ...]:
        """What the projector needs of each row's words: the queries of `maps`, and nothing for any other."""
        if self.map_projector is None:
            return ()
        spoken = (ids >= 0) & (ids != self._end_id)
        words = self.backbone.decoder.embed_tokens(ids.clamp(min=0)) * spoken[..., None]
        return (self.map_projector.ask(words.sum(dim=1, dtype=torch.float32)),)

    def _tokens(self, surveyed: Tensor, *queries: Tensor) -> Tensor:
        """(frames, image tokens, width)"""
        if self.map_projector:
            with self._compute.autocast():
                surveyed = self.resampler(self.map_projector(surveyed.float(), *queries))
        return surveyed.to(self._compute.dtype)

    def _open(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Keys and values, each (layers, rows, heads, tokens, size)."""
        cache = transformers.DynamicCache()
        with self._compute.autocast():
            self.backbone.decoder(inputs_embeds=self.backbone.decoder.embed_tokens(ids), cache=cache, use_cache=True)
        return torch.stack([each.keys for each in cache.layers]), torch.stack([each.values for each in cache.layers])

    def _ending(self, ids: Tensor) -> Tensor:
        words = self.backbone.decoder.embed_tokens(ids)
        return torch.cat([words, self.action_token.to(words.dtype)[None, None]], dim=1)

    def _continue(self, tokens: Tensor, keys: Tensor, values: Tensor, ending: Tensor, **options: Any) -> Encoded:
        cache = transformers.DynamicCache()
        for layer in range(len(self.backbone.decoder.layers)):
            cache.update(keys[layer], values[layer], layer)
        embeddings = torch.cat([tokens, ending.expand(tokens.shape[0], -1, -1)], dim=1)
        with self._compute.autocast():
            output = self.backbone.decoder(inputs_embeds=embeddings, cache=cache, use_cache=True, **options)
        return self._read_out(output.last_hidden_state[:, : self._image_tokens], output.last_hidden_state[:, -1])

    def _forward_sharing_openings(self, surveyed: Tensor, text: Tensor) -> Encoded:
        """Neighbouring frames with one instruction decode it once between them."""
        rows, row_of = _up_to_action(text).unique_consecutive(dim=0, return_inverse=True)
        lengths = (rows == IMAGE).int().argmax(dim=1)
        keys, values = self._open(rows[:, : int(lengths.max())].clamp(min=0))
        ending = self._ending(text.new_tensor([self._fixed_ids]))
        opening = torch.arange(keys.shape[3], device=text.device) < lengths[row_of, None]
        later = torch.arange(self._image_tokens + ending.shape[1], device=text.device)
        return self._continue(
            self._tokens(surveyed, *(each[row_of] for each in self._ask(rows))),
            keys.index_select(1, row_of),
            values.index_select(1, row_of),
            ending,
            attention_mask=functional.pad(opening.long(), (0, len(later)), value=1),
            position_ids=self.backbone.first_position + lengths[row_of, None] + later,
        )

    def _decode_whole(self, surveyed: Tensor, text: Tensor, **options: Any) -> tuple[Tensor, Any]:
        ids = _up_to_action(text)
        embeddings = self.backbone.decoder.embed_tokens(ids.clamp(min=0))
        embeddings = embeddings.masked_scatter((ids == IMAGE)[..., None], self._tokens(surveyed, *self._ask(ids)))
        embeddings = torch.where((ids == ACTION)[..., None], self.action_token.to(embeddings.dtype), embeddings)
        with self._compute.autocast():
            return ids, self.backbone.decoder(inputs_embeds=embeddings, use_cache=False, **options)

    def _read_out(self, at_image: Tensor, at_action: Tensor) -> Encoded:
        feature = functional.layer_norm(at_action.float(), (self.feature_size,))
        if self.map_head is None or self.side_head is None:
            return Encoded(feature, None)
        if self._map_by_token:
            cells = self.map_head(functional.layer_norm(at_image.float(), (self.feature_size,)))
            cells = cells.unflatten(1, (math.isqrt(self._image_tokens), -1)).permute(0, 3, 1, 2)
            logits = functional.pixel_shuffle(cells, _CELLS_PER_TOKEN)[:, 0]
        else:
            logits = self.map_head(feature).unflatten(1, (_MAP_SIZE, _MAP_SIZE))
        return Encoded(feature, logits.sigmoid(), self.side_head(feature))


def _up_to_action(text: Tensor) -> Tensor:
    """The decoder is causal: what follows an action token cannot change it, so it needs no mask and no work."""
    return text[:, : int((text == ACTION).nonzero()[:, 1].max()) + 1]


def _adapt_projector(projector: nn.Module, config: VlmConfig) -> list[nn.Parameter]:
    if config.projector == "full":
        return list(projector.float().parameters())
    return add_lora(projector, config.lora) if config.projector == "lora" else []
