"""The frozen pretrained models as ONNX graphs. Each is converted once, with torch, and then runs without it."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.errors import choose
from mobile_vla.models.config import Pretrained
from mobile_vla.models.hub import family_of, fetch

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def write_graph(module: nn.Module, inputs: Sequence[Tensor], path: Path, batched: Sequence[int] = ()) -> None:
    """The inputs at the places in `batched` may have any number of rows."""
    names = [f"input{index}" for index in range(len(inputs))]
    axes = {names[index]: {0: "batch"} for index in batched}
    # Without gradients, torch would take a fused path through attention that ONNX has no operator for.
    with warnings.catch_warnings(), torch.enable_grad():
        warnings.simplefilter("ignore")
        # Tracing takes two seconds, where torch.export takes most of a minute of a user's first run.
        torch.onnx.export(
            module.eval(), tuple(inputs), path, input_names=names, dynamic_axes=axes, opset_version=20, dynamo=False
        )


def _write_int8(module: nn.Module, examples: Sequence[Tensor], path: Path, batched: Sequence[int] = ()) -> None:
    """Seven-bit weights, because a processor without VNNI overflows on eight."""
    with tempfile.TemporaryDirectory() as scratch:
        write_graph(module, examples, floats := Path(scratch, "floats.onnx"), batched)
        logging.disable(logging.WARNING)  # It gives advice on the root logger.
        try:
            quantization.quantize_dynamic(floats, path, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)


class _Dino(nn.Module):
    def __init__(self, source: Pretrained, size: tuple[int, int], layers: Sequence[int]) -> None:
        super().__init__()
        model = fetch(transformers.Dinov2Model, source, attn_implementation="eager").requires_grad_(False)
        self.patches, self.blocks, self.norm = model.embeddings.patch_embeddings, model.encoder.layer, model.layernorm
        self.layers = layers
        self.grid = [side // model.config.patch_size for side in size]
        tokens = torch.empty(1, 1 + self.grid[0] * self.grid[1], model.config.hidden_size)
        places = model.embeddings.interpolate_pos_encoding(tokens, *size)
        self.first, self.places = model.embeddings.cls_token + places[:, :1], places[:, 1:]

    def forward(self, frame: Tensor) -> Tensor:
        pixels = (frame.float() / 255 - torch.tensor(_IMAGENET_MEAN)) / torch.tensor(_IMAGENET_STD)
        tokens = torch.cat([self.first, self.patches(pixels.permute(2, 0, 1)[None]) + self.places], dim=1)
        kept = []
        for number, block in enumerate(self.blocks[: max(self.layers)], 1):
            tokens = block(tokens)
            if number in self.layers:
                kept.append(self.norm(tokens[0, 1:]))
        return torch.cat(kept, dim=1).reshape(*self.grid, -1)


def write_backbone(source: Pretrained, size: tuple[int, int], layers: Sequence[int], path: Path) -> None:
    """DINOv2, from a uint8 frame of `size` to (rows, columns, channels): its patch tokens after each of `layers`."""
    _write_int8(_Dino(source, size, layers), [torch.zeros(*size, 3, dtype=torch.uint8)], path)


class _RowScaled(nn.Module):
    """A linear layer whose input rows are brought to one size, so that INT8 has a scale for each token."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, tokens: Tensor) -> Tensor:
        scales = tokens.abs().amax(dim=-1, keepdim=True)
        return (tokens / scales) @ self.linear.weight.T * scales + self.linear.bias


class _MaskedSiglip(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vision, self.heads = model.vision_model, model.config.vision_config.num_attention_heads
        # A few of SigLIP's tokens have activations that are a hundred times those of the rest.
        for layer in self.vision.encoder.layers:
            layer.mlp.fc2 = _RowScaled(layer.mlp.fc2)

    def forward(self, frame: Tensor, masks: Tensor) -> Tensor:
        vision, head = self.vision, self.vision.head
        pixels = frame.permute(2, 0, 1)[None] / 127.5 - 1
        tokens = vision.post_layernorm(vision.encoder(vision.embeddings(pixels)).last_hidden_state)[0]
        projections = zip(head.attention.in_proj_weight.chunk(3), head.attention.in_proj_bias.chunk(3), strict=True)
        query, keys, values = (
            functional.linear(inputs, *projection).unflatten(1, (self.heads, -1))
            for inputs, projection in zip((head.probe[0], tokens, tokens), projections, strict=True)
        )
        logits = (query * keys).sum(dim=2) / keys.shape[2] ** 0.5 + 100 * (masks[..., None] - 1)
        pooled = head.attention.out_proj(torch.einsum("mth,thd->mhd", logits.softmax(dim=1), values).flatten(1))
        return functional.normalize(pooled + head.mlp(head.layernorm(pooled)), dim=1)


def _siglip(source: Pretrained) -> Any:
    loader = choose("family of image-text model", family_of(source), {"siglip": transformers.SiglipModel})
    return fetch(loader, source, attn_implementation="eager").requires_grad_(False).eval()


def write_image_encoder(source: Pretrained, path: Path) -> None:
    """SigLIP, from a uint8 frame and (masks, patches) zeros and ones to a unit vector for each mask."""
    model = _siglip(source)
    side, patch = model.config.vision_config.image_size, model.config.vision_config.patch_size
    examples = torch.zeros(side, side, 3, dtype=torch.uint8), torch.ones(2, (side // patch) ** 2)
    _write_int8(_MaskedSiglip(model), examples, path, batched=[1])


def embed_texts(source: Pretrained, texts: Sequence[str]) -> NDArray[np.float32]:
    """Unit vectors. SigLIP learned with padding, and reads its answer at the very end."""
    # The class that SigLIP names for itself needs sentencepiece. This one reads its tokenizer.json.
    tower, tokenizer = _siglip(source).text_model, fetch(transformers.PreTrainedTokenizerFast, source)
    length = tower.config.max_position_embeddings
    rows = [
        (tokenizer.backend_tokenizer.encode(text).ids + [tokenizer.pad_token_id] * length)[:length] for text in texts
    ]
    vectors = [tower(input_ids=batch).pooler_output for batch in torch.tensor(rows).split(16)]
    return functional.normalize(torch.cat(vectors), dim=1).numpy()
