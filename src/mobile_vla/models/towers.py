"""The grounded encoder's frozen towers: patches from a picture, and one vector from a sentence."""

import threading
from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from mobile_vla.core.errors import choose
from mobile_vla.models.config import ImageTowerConfig, Pretrained
from mobile_vla.models.hub import fetch

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_COLOUR_SAMPLES = 4


class ImageTower(nn.Module):
    """uint8 (batch, size, size, 3) to (batch, grid, grid, channels)."""

    mean: Tensor
    std: Tensor

    def __init__(self, statistics: tuple[Sequence[float], Sequence[float]], grid: int, width: int) -> None:
        super().__init__()
        self.grid, self.channels = grid, width + 3 * _COLOUR_SAMPLES**2
        for name, values in zip(("mean", "std"), statistics, strict=True):
            self.register_buffer(name, 255 * torch.tensor(values).view(3, 1, 1), persistent=False)

    def patches(self, pixels: Tensor) -> Tensor:
        """(batch, 3, size, size) to (batch, width, grid, grid)."""
        raise NotImplementedError

    def forward(self, frames: Tensor) -> Tensor:
        pixels = (frames.permute(0, 3, 1, 2) - self.mean) / self.std
        patches = self.patches(pixels.to(next(self.parameters()).dtype))
        # Pretraining teaches a tower to disregard colour, and instructions name it.
        samples = functional.adaptive_avg_pool2d(pixels, self.grid * _COLOUR_SAMPLES)
        colours = functional.pixel_unshuffle(samples, _COLOUR_SAMPLES) / 2
        return torch.cat([patches, colours.to(patches.dtype)], dim=1).permute(0, 2, 3, 1)


class _ResNet(ImageTower):
    """The outputs of all its first stages, pooled to the last one's grid."""

    def __init__(self, config: ImageTowerConfig, dtype: torch.dtype) -> None:
        model = fetch(transformers.AutoModel, config)
        for layer in [module for module in model.modules() if hasattr(module, "normalization")]:
            layer.convolution = fuse_conv_bn_eval(layer.convolution, layer.normalization)
            layer.normalization = nn.Identity()
        model = model.to(dtype=dtype, memory_format=torch.channels_last)
        stages = model.encoder.stages[: config.layers]
        super().__init__(
            _IMAGENET,
            -(-config.size // 2 ** (len(stages) + 1)),
            sum(model.config.hidden_sizes[: len(stages)]),
        )
        self.stem, self.stages = model.embedder, stages

    def patches(self, pixels: Tensor) -> Tensor:
        hidden, pooled = self.stem(pixels), []
        for stage in self.stages:
            hidden = stage(hidden)
            pooled.append(functional.adaptive_avg_pool2d(hidden, self.grid))
        return 2 * torch.cat(pooled, dim=1)


class _Transformer(ImageTower):
    def __init__(
        self, config: ImageTowerConfig, model: nn.Module, statistics: tuple[Sequence[float], Sequence[float]]
    ) -> None:
        shape: transformers.PretrainedConfig = model.config
        super().__init__(statistics, config.size // shape.patch_size, shape.hidden_size)
        self.model = model

    def patches(self, pixels: Tensor) -> Tensor:
        tokens = self.model(pixels, interpolate_pos_encoding=True, output_hidden_states=True).hidden_states[-1]
        tokens = functional.layer_norm(tokens[:, -(self.grid**2) :], tokens.shape[-1:]) / 2
        return tokens.unflatten(1, (self.grid, self.grid)).permute(0, 3, 1, 2)


def _dinov2(config: ImageTowerConfig, dtype: torch.dtype) -> ImageTower:
    model = fetch(transformers.AutoModel, config, dtype=dtype)
    del model.encoder.layer[config.layers :]
    return _Transformer(config, model, _IMAGENET)


def _siglip(config: ImageTowerConfig, dtype: torch.dtype) -> ImageTower:
    options = {"num_hidden_layers": config.layers, "vision_use_head": False}
    return _Transformer(
        config, fetch(transformers.SiglipVisionModel, config, dtype=dtype, **options), ((0.5,) * 3,) * 2
    )


def load_image_tower(config: ImageTowerConfig, dtype: torch.dtype) -> ImageTower:
    family = fetch(transformers.AutoConfig, config).model_type
    build = choose("family of image tower", family, {"resnet": _ResNet, "dinov2": _dinov2, "siglip": _siglip})
    return build(config, dtype).requires_grad_(False).eval()


class TextTower(nn.Module):
    """Sentences to (batch, width): the mean of their tokens, as sentence-transformers pools them."""

    def __init__(self, source: Pretrained, dtype: torch.dtype) -> None:
        super().__init__()
        self.model = fetch(transformers.AutoModel, source, dtype=dtype).requires_grad_(False).eval()
        self.width: int = self.model.config.hidden_size
        self._tokenizer = fetch(transformers.AutoTokenizer, source)
        self._tokenizing = threading.Lock()

    def forward(self, sentences: Sequence[str]) -> Tensor:
        with self._tokenizing:
            tokens = self._tokenizer(list(sentences), padding=True, truncation=True, return_tensors="pt")
        tokens = tokens.to(self.model.device)
        present = tokens["attention_mask"][..., None]
        mean = (self.model(**tokens).last_hidden_state.float() * present).sum(dim=1) / present.sum(dim=1)
        return functional.layer_norm(mean, mean.shape[-1:])
