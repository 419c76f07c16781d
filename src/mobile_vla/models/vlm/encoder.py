"""The VLM encoder: a frame and the instruction go through a decoder, which is read at a learned action token."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.policy import Attention
from mobile_vla.core.wording import SLOT
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import Part, VlmConfig
from mobile_vla.models.encoder import SIDES, Encoded, Encoder
from mobile_vla.models.vlm.eyes import IMAGE, MOST_TEXT_TOKENS, VlmEyes

ACTION = IMAGE - 1
"""One more mark in a row of token ids."""

_MAP_SIZE = 16
_CELLS_PER_TOKEN = 4


class VlmEncoder(VlmEyes, Encoder):
    def __init__(self, config: VlmConfig, compute: Compute) -> None:
        super().__init__(config, compute)
        backbone, self.feature_size = self.backbone, self.backbone.width
        before, after = backbone.around_image(config.prompt.replace(SLOT, config.instruction_override or SLOT), config)
        varying, fixed = (before, after) if config.instruction_first else (after, before)
        self.word(varying)
        self._fixed_ids = self.ids_of(fixed)
        """The text on the side of the image that does not hold the instruction."""
        self._settled_opening: tuple[Tensor, Tensor] | None = None
        self.action_token = nn.Parameter(backbone.decoder.embed_tokens.weight.mean(dim=0, dtype=torch.float32))
        # Image tokens can say where the target is only if they are cells of the picture and follow its name.
        self._is_grid = backbone.tokens_are_a_grid and not config.resampler_tokens
        self._map_by_token = config.instruction_first and self._is_grid
        cells = _CELLS_PER_TOKEN if self._map_by_token else _MAP_SIZE
        self.map_head = nn.Linear(backbone.width, cells**2) if config.grounding_map else None
        self.side_head = nn.Linear(backbone.width, len(SIDES)) if config.grounding_map else None
        if self.map_head:
            nn.init.constant_(self.map_head.bias, -4.0)

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        parts, heads = super().parts(), filter(None, (self.map_head, self.side_head))
        control = [self.action_token, *(weight for head in heads for weight in head.parameters())]
        return parts | {"control": control + parts["control"]}

    def read(self, sentences: Sequence[str]) -> Tensor:
        rows = []
        for sentence in sentences:
            texts = self.wording.ids(sentence), self._fixed_ids
            before, after = texts if self._config.instruction_first else texts[::-1]
            rows.append([*before, *[IMAGE] * self.image_tokens, *after, ACTION, self.end_id])
        return self.padded(rows, MOST_TEXT_TOKENS + len(self._fixed_ids) + self.image_tokens + 2)

    def forward(self, surveyed: Tensor, text: Tensor) -> Encoded:
        # A checkpointed layer is run twice, and so cannot write to a cache.
        if self._config.instruction_first and not self._config.gradient_checkpointing:
            return self._forward_sharing_openings(surveyed, text)
        ids, output = self._decode_whole(surveyed, text)
        hidden = output.last_hidden_state
        return self._read_out(hidden[ids == IMAGE].unflatten(0, (len(ids), -1)), hidden[ids == ACTION])

    def bind(self, ids: Tensor) -> tuple[Tensor, ...]:
        """The decoder's keys and values for all before the image, the embeddings of all after it, and `ask`."""
        fixed = ids.new_tensor([self._fixed_ids])
        before, after = (ids, fixed) if self._config.instruction_first else (fixed, ids)
        queries = self.ask(torch.cat([before, after], dim=1))
        return *(self._settled_opening or self.open(before)), self._ending(after), *queries

    def follow(self, surveyed: Tensor, *bound: Tensor) -> Encoded:
        keys, values, ending, *queries = bound
        return self._continue(self.tokens(surveyed, *queries), keys, values, ending)

    @torch.no_grad()
    def settle(self) -> None:
        super().settle()
        if not self._config.instruction_first:
            self._settled_opening = self.open(self.padded([self._fixed_ids]))

    def attention(self, surveyed: Tensor, text: Tensor) -> Attention:
        """The mean over layers and heads."""
        ids, output = self._decode_whole(surveyed, text, output_attentions=True)
        weights, ids = torch.stack(output.attentions)[:, 0, :, -1].float().mean(dim=(0, 1)).cpu(), ids[0].cpu()
        words = [self.wording.tokenizer.decode([token], skip_special_tokens=False) for token in ids[ids >= 0].tolist()]
        return Attention(
            weights[ids == IMAGE].view(math.isqrt(self.image_tokens) if self._is_grid else 1, -1).numpy(),
            tuple(zip(words, weights[ids >= 0].tolist(), strict=True)),
        )

    def _ending(self, ids: Tensor) -> Tensor:
        words = self.backbone.decoder.embed_tokens(ids)
        return torch.cat([words, self.action_token.to(words.dtype)[None, None]], dim=1)

    def _continue(self, tokens: Tensor, keys: Tensor, values: Tensor, ending: Tensor, **options: Any) -> Encoded:
        embeddings = torch.cat([tokens, ending.expand(tokens.shape[0], -1, -1)], dim=1)
        hidden = self.decode(embeddings, self.cache_of(keys, values), **options).last_hidden_state
        return self._read_out(hidden[:, : self.image_tokens], hidden[:, -1])

    def _forward_sharing_openings(self, surveyed: Tensor, text: Tensor) -> Encoded:
        """Neighbouring frames with one instruction decode it once between them."""
        rows, row_of = _up_to_action(text).unique_consecutive(dim=0, return_inverse=True)
        lengths = (rows == IMAGE).int().argmax(dim=1)
        keys, values = self.open(rows[:, : int(lengths.max())].clamp(min=0))
        ending = self._ending(text.new_tensor([self._fixed_ids]))
        opening = torch.arange(keys.shape[3], device=text.device) < lengths[row_of, None]
        later = torch.arange(self.image_tokens + ending.shape[1], device=text.device)
        return self._continue(
            self.tokens(surveyed, *(each[row_of] for each in self.ask(rows))),
            keys.index_select(1, row_of),
            values.index_select(1, row_of),
            ending,
            attention_mask=functional.pad(opening.long(), (0, len(later)), value=1),
            position_ids=self.backbone.first_position + lengths[row_of, None] + later,
        )

    def _decode_whole(self, surveyed: Tensor, text: Tensor, **options: Any) -> tuple[Tensor, Any]:
        ids = _up_to_action(text)
        embeddings = self.embed(ids, self.tokens(surveyed, *self.ask(ids)))
        embeddings = torch.where((ids == ACTION)[..., None], self.action_token.to(embeddings.dtype), embeddings)
        return ids, self.decode(embeddings, **options)

    def _read_out(self, at_image: Tensor, at_action: Tensor) -> Encoded:
        feature = functional.layer_norm(at_action.float(), (self.feature_size,))
        if self.map_head is None or self.side_head is None:
            return Encoded(feature, None)
        if self._map_by_token:
            cells = self.map_head(functional.layer_norm(at_image.float(), (self.feature_size,)))
            cells = cells.unflatten(1, (math.isqrt(self.image_tokens), -1)).permute(0, 3, 1, 2)
            logits = functional.pixel_shuffle(cells, _CELLS_PER_TOKEN)[:, 0]
        else:
            logits = self.map_head(feature).unflatten(1, (_MAP_SIZE, _MAP_SIZE))
        return Encoded(feature, logits.sigmoid(), self.side_head(feature))


def _up_to_action(text: Tensor) -> Tensor:
    """The decoder is causal: what follows an action token cannot change it, so it needs no mask and no work."""
    return text[:, : int((text == ACTION).nonzero()[:, 1].max()) + 1]
