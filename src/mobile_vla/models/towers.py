"""The grounded encoder's frozen towers: patches from a picture, and one vector from a sentence."""

import math
from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from mobile_vla.core.errors import choose
from mobile_vla.core.wording import Wording, WordingSpec
from mobile_vla.models.config import ImageTowerConfig, Pretrained
from mobile_vla.models.hub import family_of, fetch

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_COLOUR_SAMPLES = 4
_HUES = 12
COLOUR_CHANNELS = 3 * _COLOUR_SAMPLES**2 + 2 * _HUES


class ImageTower(nn.Module):
    """uint8 (batch, size, size, 3) to (batch, grid, grid, width + COLOUR_CHANNELS).

    The pretrained layers are shown every hue as the same one, and colour goes round them. So a shape learned in
    one colour is known in all, and which colours a kind of thing happened to have in training cannot be learned.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, statistics: tuple[Sequence[float], Sequence[float]], grid: int, width: int) -> None:
        super().__init__()
        self.grid, self.width = grid, width
        for name, values in zip(("mean", "std"), statistics, strict=True):
            self.register_buffer(name, 255 * torch.tensor(values), persistent=False)

    def patches(self, pixels: Tensor) -> Tensor:
        """(batch, 3, size, size) to (batch, width, grid, grid)."""
        raise NotImplementedError

    def forward(self, frames: Tensor) -> Tensor:
        planes = frames.permute(0, 3, 1, 2).contiguous().float()
        brightest, darkest = planes.amax(dim=1), planes.amin(dim=1)
        hueless = torch.stack([brightest, (brightest + darkest) / 2, darkest], dim=3)
        patches = self.patches(((hueless - self.mean) / self.std).permute(0, 3, 1, 2).to(next(self.parameters()).dtype))
        return torch.cat([patches, _colours(planes / 255, self.grid).to(patches.dtype)], dim=1).permute(0, 2, 3, 1)


def _colours(rgb: Tensor, grid: int) -> Tensor:
    """For each patch: a few samples of its pixels, and the mean and the peak of each hue, weighted by saturation."""
    samples = functional.adaptive_avg_pool2d(rgb, grid * _COLOUR_SAMPLES)
    red, green, blue = samples.unbind(dim=1)
    across, up = red - (green + blue) / 2, (green - blue) * 3**0.5 / 2
    saturation = (across**2 + up**2).sqrt() / (samples.amax(dim=1) + 0.05)
    bins = torch.arange(_HUES, device=rgb.device)[:, None, None]
    apart = (torch.atan2(up, across)[:, None] * _HUES / math.tau - bins + _HUES / 2) % _HUES - _HUES / 2
    hues = (1 - apart.abs()).clamp(min=0) * saturation[:, None] ** 2
    mean, peak = functional.avg_pool2d(hues, _COLOUR_SAMPLES), functional.max_pool2d(hues, _COLOUR_SAMPLES)
    return torch.cat([functional.pixel_unshuffle(2 * samples - 1, _COLOUR_SAMPLES), 3 * mean.sqrt(), 3 * peak], dim=1)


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
    build = choose(
        "family of image tower", family_of(config), {"resnet": _ResNet, "dinov2": _dinov2, "siglip": _siglip}
    )
    return build(config, dtype).requires_grad_(False).eval()


class TextTower(nn.Module):
    """Sentences to (batch, width): the mean of the tokens after the last layer, and before the first.

    The first says what a sentence means, in any wording. But it barely tells "left" from "right", which the
    second does.
    """

    def __init__(self, source: Pretrained, dtype: torch.dtype) -> None:
        super().__init__()
        self.model = fetch(transformers.AutoModel, source, dtype=dtype).requires_grad_(False).eval()
        self.width: int = 2 * self.model.config.hidden_size
        tokenizer = fetch(transformers.AutoTokenizer, source)
        most_tokens = min(tokenizer.model_max_length, self.model.config.max_position_embeddings)
        self.wording = Wording(tokenizer.backend_tokenizer, WordingSpec(special_tokens=True, most_tokens=most_tokens))

    def forward(self, sentences: Sequence[str]) -> Tensor:
        rows = [torch.tensor(self.wording.ids(sentence), device=self.model.device) for sentence in sentences]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        return self.embed(ids.clamp(min=0), (ids >= 0).long())

    def embed(self, ids: Tensor, present: Tensor) -> Tensor:
        meanings = self.model(input_ids=ids, attention_mask=present).last_hidden_state.float()
        words = _normalised(self.model.get_input_embeddings()(ids).float())
        return torch.cat([_normalised((each * present[..., None]).sum(dim=1)) for each in (meanings, words)], dim=1)


def _normalised(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors, vectors.shape[-1:])
