"""The backbone of a RoboVLMs or Mobile VLA checkpoint, as a folder that transformers loads."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from mobile_vla.core.errors import CheckpointError
from mobile_vla.core.files import staged
from mobile_vla.models.config import VlmConfig
from mobile_vla.models.hub import fetch

_PREFIX = "model.backbone."


@dataclass(frozen=True)
class KeyReport:
    loaded: int
    missing: list[str]
    """Weights of the backbone that the file lacks, and that keep their pretrained values."""
    unexpected: list[str]
    """Weights in the file that the backbone has no place for, such as its heads."""


class _Inert:
    """Stands in for any class or function that a file names, so that none of them runs."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def convert_backbone(path: Path, config: VlmConfig, out: Path) -> KeyReport:
    """Writes `config.backbone` to `out`, with the file's weights, and its LoRA merged at `config.lora.alpha`."""
    stored = _merge_lora(_read_weights(path), config.lora.alpha)
    model = fetch(transformers.AutoModel, config.backbone)
    own = model.state_dict()
    fitting = {name: weight for name, weight in stored.items() if name in own and own[name].shape == weight.shape}
    if not fitting:
        raise CheckpointError(f"{path} holds no weight of {config.backbone.name} under {_PREFIX}*. Check the backbone.")
    model.load_state_dict(fitting, strict=False)
    with staged(out) as partial:
        model.save_pretrained(partial)
        fetch(transformers.AutoTokenizer, config.backbone).save_pretrained(partial)
    return KeyReport(len(fitting), sorted(own.keys() - fitting.keys()), sorted(stored.keys() - fitting.keys()))


def _read_weights(path: Path) -> dict[str, Tensor]:
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Inert, name) for name in named]):
            weights = torch.load(path, map_location="cpu", weights_only=True, mmap=True)["state_dict"]
    except (pickle.UnpicklingError, RuntimeError, ValueError, KeyError, TypeError) as error:
        raise CheckpointError(
            f"{path} is not a checkpoint whose `state_dict` can be read without running its code. Copy it again, "
            "or save only its weights, as torch.save({'state_dict': weights}, path)."
        ) from error
    return {
        name.removeprefix(_PREFIX).replace("base_model.model.", "").replace(".base_layer.", "."): weight
        for name, weight in weights.items()
    }


def _merge_lora(weights: dict[str, Tensor], alpha: float) -> dict[str, Tensor]:
    for layer in [name.removesuffix(".lora_A.default.weight") for name in weights if ".lora_A.default." in name]:
        if f"{layer}.weight" in weights and f"{layer}.lora_B.default.weight" in weights:
            down, up = (weights.pop(f"{layer}.lora_{side}.default.weight").float() for side in "AB")
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"].float() + alpha / len(down) * up @ down
    return weights
