"""Frozen SigLIP, read patch by patch: what each part of a picture means, in the space of what words mean."""

from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.errors import choose
from mobile_vla.models.config import Pretrained
from mobile_vla.models.hub import family_of, fetch

_ALIKE = 12.0
"""How strongly a patch prefers the neighbours that mean what it does."""
_BATCH = 16


class PatchMeanings(nn.Module):
    neighbours: Tensor

    def __init__(self, source: Pretrained, dtype: torch.dtype) -> None:
        super().__init__()
        loader = choose("family of image-text model", family_of(source), {"siglip": transformers.SiglipModel})
        model = fetch(loader, source, dtype=dtype).requires_grad_(False).eval()
        self.vision, self.text = model.vision_model, model.text_model
        shape, text = model.config.vision_config, model.config.text_config
        self.size: int = shape.image_size
        self.grid: int = shape.image_size // shape.patch_size
        self.width: int = shape.hidden_size
        self.length: int = text.max_position_embeddings
        # The class that SigLIP names for itself needs sentencepiece. This one reads its tokenizer.json.
        tokenizer = fetch(transformers.PreTrainedTokenizerFast, source)
        self.tokenizer, self._padding = tokenizer.backend_tokenizer, tokenizer.pad_token_id
        places = torch.cartesian_prod(*[torch.arange(self.grid).float()] * 2)
        self.register_buffer("neighbours", -(torch.cdist(places, places) ** 2) / 3, persistent=False)

    def patches(self, frames: Tensor) -> Tensor:
        """uint8 frames to (frames, patches, width) unit vectors. Each goes through the pooling head as if alone."""
        vision, head = self.vision, self.vision.head
        pixels = (frames.permute(0, 3, 1, 2) / 127.5 - 1).to(head.probe.dtype)
        tokens = vision.post_layernorm(vision.encoder(vision.embeddings(pixels)).last_hidden_state)
        weight, bias = head.attention.in_proj_weight[-self.width :], head.attention.in_proj_bias[-self.width :]
        pooled = head.attention.out_proj(functional.linear(tokens, weight, bias))
        return functional.normalize((pooled + head.mlp(head.layernorm(pooled))).float(), dim=2)

    def smoothed(self, patches: Tensor) -> Tensor:
        """One patch is a poor witness. With its like neighbours it speaks for the thing that they show."""
        return functional.normalize((_ALIKE * patches @ patches.mT + self.neighbours).softmax(dim=2) @ patches, dim=2)

    def embed(self, ids: Tensor) -> Tensor:
        """(phrases, tokens) to unit vectors. SigLIP learned with padding, and reads its answer at the very end."""
        padded = functional.pad(ids, (0, self.length), value=self._padding)[:, : self.length]
        return functional.normalize(self.text(input_ids=padded).pooler_output.float(), dim=1)

    @torch.no_grad()
    def phrases(self, texts: Sequence[str]) -> Tensor:
        rows = [torch.tensor(self.tokenizer.encode(text).ids) for text in texts]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=self._padding)
        return torch.cat([self.embed(batch) for batch in ids.split(_BATCH)])
