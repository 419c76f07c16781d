"""Low-rank adapters, through peft."""

import logging

from torch import nn

from mobile_vla.models.config import LoraConfig

# peft imports bitsandbytes, which warns that it lacks an optional kernel whether or not anything is quantised.
logging.getLogger("bitsandbytes").setLevel(logging.ERROR)

import peft  # noqa: E402


def add_lora(module: nn.Module, config: LoraConfig) -> list[nn.Parameter]:
    """On all its linear layers. Returns the new weights."""
    linear = [name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)]
    settings = peft.LoraConfig(
        r=config.rank, lora_alpha=config.alpha, lora_dropout=config.dropout, target_modules=linear
    )
    peft.inject_adapter_in_model(settings, module)
    adapters = [weight for name, weight in module.named_parameters() if "lora_" in name]
    for weight in adapters:
        weight.data = weight.data.float()
    for layer in module.modules():
        if isinstance(layer, peft.tuners.lora.LoraLayer):
            # peft would copy each input to fp32, only for autocast to copy it back.
            layer.cast_input_dtype_enabled = False
    return adapters


def merge_lora(module: nn.Module) -> None:
    """Adds each adapter into the layer that it adapts, and removes it."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, peft.tuners.lora.LoraLayer):
            layer.merge()
            module.set_submodule(name, layer.get_base_layer())
