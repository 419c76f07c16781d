"""Vision-language backbones, each taken apart into a tower, a projector and a decoder.

A new family is one class and one line in `_FAMILIES`.
"""

from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.extras import require_extra
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import VlmConfig
from mobile_vla.models.hub import family_of, fetch


class Backbone(nn.Module):
    tower: nn.Module
    projector: nn.Module
    decoder: Any
    vocabulary: nn.Linear
    """The output layer. It is loaded only for a model that writes."""
    width: int
    image_tokens: int
    tokens_are_a_grid: bool
    """Whether the image tokens are cells of the picture, row by row."""
    tower_width: int
    patches_per_side: int
    """In the square that one token of a grid stands for."""
    first_position = 0
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def look(self, pixels: Tensor) -> Tensor:
        """Normalised (frames, 3, size, size) through the tower."""
        raise NotImplementedError

    def project(self, patches: Tensor) -> Tensor:
        """To (frames, image_tokens, width)."""
        raise NotImplementedError

    def around_image(self, prompt: str, config: VlmConfig) -> tuple[str, str]:
        """The text before the image tokens, and the text between them and the action token."""
        raise NotImplementedError


class _Kosmos2(Backbone):
    tokens_are_a_grid = False
    mean, std = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)

    def __init__(self, model: Any, config: VlmConfig) -> None:
        super().__init__()
        self.tower, self.projector, self.decoder = (
            model.vision_model,
            model.image_to_text_projection,
            model.text_model.model,
        )
        self.width, self.image_tokens = model.config.text_config.embed_dim, model.config.latent_query_num
        self.first_position = self.decoder.embed_positions.padding_idx + 1
        _keep_first(model.vision_model.model.encoder.layers, config.tower_layers)
        if config.image_size != (native := model.config.vision_config.image_size):
            raise InputError(f"{config.backbone.name} takes pictures of {native} pixels. Set image_size to that.")

    def look(self, pixels: Tensor) -> Tensor:
        tower: Any = self.tower
        return functional.normalize(tower.model.post_layernorm(tower(pixel_values=pixels)[0]), dim=-1)

    def project(self, patches: Tensor) -> Tensor:
        return self.projector(patches)[0]

    def around_image(self, prompt: str, config: VlmConfig) -> tuple[str, str]:
        if config.instruction_first:
            return f"<s>{prompt} <image>", "</image>"
        return "<s><image>", f"</image> {prompt}"


class _SmolVlm(Backbone):
    tokens_are_a_grid = True
    mean = std = (0.5, 0.5, 0.5)

    def __init__(self, model: Any, config: VlmConfig) -> None:
        super().__init__()
        self.tower, self.projector, self.decoder = model.vision_model, model.connector, model.text_model
        cell = model.config.vision_config.patch_size * model.config.scale_factor
        self.width, self.image_tokens = model.config.text_config.hidden_size, (config.image_size // cell) ** 2
        self.tower_width, self.patches_per_side = model.config.vision_config.hidden_size, model.config.scale_factor
        _keep_first(model.vision_model.encoder.layers, config.tower_layers)
        if config.image_size % cell:
            raise InputError(f"{config.backbone.name} needs an image_size that is a multiple of {cell}.")

    def look(self, pixels: Tensor) -> Tensor:
        # The tower's own `forward` masks padding, of which there is none, and an export would pay for that.
        tower: Any = self.tower
        frames, _, size, _ = pixels.shape
        whole = pixels.new_ones(frames, *[size // tower.patch_size] * 2, dtype=torch.bool)
        return tower.post_layernorm(tower.encoder(tower.embeddings(pixels, whole)).last_hidden_state)

    def project(self, patches: Tensor) -> Tensor:
        return self.projector(patches)

    def around_image(self, prompt: str, config: VlmConfig) -> tuple[str, str]:
        before, after = (f" {prompt}", "") if config.instruction_first else ("", prompt)
        if not config.chat:
            return f"<|im_start|>{before}", after
        return (
            f"<|im_start|>User:{before}<fake_token_around_image><global-img>",
            f"<fake_token_around_image>{after}<end_of_utterance>\nAssistant:",
        )


_FAMILIES = {"kosmos-2": _Kosmos2, "smolvlm": _SmolVlm}


def load_backbone(config: VlmConfig, compute: Compute, writes: bool = False) -> Backbone:
    family = choose("family of VLM", family_of(config.backbone), _FAMILIES)
    loader = transformers.AutoModelForImageTextToText if writes else transformers.AutoModel
    model = fetch(loader, config.backbone, dtype=compute.dtype, **_quantised(config, compute))
    for layer in model.modules():
        # bitsandbytes would repack 4-bit weights at the first inference, into a form that passes no gradient.
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            layer.support_avx512bf16_for_cpu = False
    backbone = family(model.requires_grad_(False).base_model, config)
    if writes:
        backbone.vocabulary = model.get_output_embeddings()
    _keep_first(backbone.decoder.layers, config.decoder_layers)
    # Over so few tokens the plain kernel is no slower, it learns faster on a CPU, and it shows its weights.
    backbone.decoder.set_attn_implementation("eager")
    if config.gradient_checkpointing:
        # The re-entrant kind passes no gradient to LoRA when a layer's input needs none.
        model.activation_checkpointing_enable({"use_reentrant": False})
    return backbone.eval()


def _keep_first(layers: nn.ModuleList, count: int | None) -> None:
    if count is not None:
        if count > len(layers):
            raise InputError(f"tower_layers or decoder_layers asks for {count}, and the model has {len(layers)}.")
        del layers[count:]


def _quantised(config: VlmConfig, compute: Compute) -> dict[str, Any]:
    if config.bits is None:
        return {}
    require_extra("quantised", "Loading in 8 or 4 bits", "bitsandbytes")
    quantisation = transformers.BitsAndBytesConfig(
        load_in_8bit=config.bits == 8,
        load_in_4bit=config.bits == 4,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_compute_dtype=compute.dtype,
        llm_int8_skip_modules=["connector", "image_to_text_projection", "lm_head"],
    )
    return {"quantization_config": quantisation, "device_map": {"": torch.device(compute.device)}}
