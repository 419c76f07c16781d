"""A policy with fewer layers, which starts from the original's weights and is taught by it."""

from pathlib import Path

from mobile_vla.core.errors import InputError
from mobile_vla.models.checkpoint import read_model
from mobile_vla.models.config import Part, VlmConfig
from mobile_vla.models.hub import decoder_depth
from mobile_vla.training.config import Inheritance, TrainConfig
from mobile_vla.training.presets import recipe_of


def pruning_config(checkpoint: Path, decoder_layers: int | None, memory_layers: int | None) -> TrainConfig:
    """The last layers go. What looks at the picture stays as it is, and the rest learns to do without them."""
    model = read_model(checkpoint)
    if decoder_layers is None and memory_layers is None:
        raise InputError("Say what to keep: --decoder-layers, --memory-layers, or both.")
    if decoder_layers is not None:
        if not isinstance(model.encoder, VlmConfig):
            raise InputError(f"{checkpoint} is not a VLM, and has no decoder. Use `mobile-vla distil` to shrink it.")
        _check_fewer("decoder", decoder_layers, model.encoder.decoder_layers or decoder_depth(model.encoder.backbone))
        model = model.model_copy(
            update={"encoder": model.encoder.model_copy(update={"decoder_layers": decoder_layers})}
        )
    if memory_layers is not None:
        _check_fewer("memory", memory_layers, model.memory.layers)
        model = model.model_copy(update={"memory": model.memory.model_copy(update={"layers": memory_layers})})
    frozen: tuple[Part, ...] = ("vision", "survey") if decoder_layers else ("vision", "survey", "language")
    recipe = recipe_of(checkpoint, model)
    changes = {
        "model": model,
        "inherit": Inheritance(policy=str(checkpoint.resolve()), frozen=frozen),
        "teacher": str(checkpoint.resolve()),
        "stages": (),
        "robovlms_checkpoint": None,
        "actions": recipe.corrections.schedule,
    }
    return recipe.model_copy(update=changes)


def _check_fewer(what: str, wanted: int, present: int) -> None:
    if wanted >= present:
        raise InputError(f"Its {what} has {present} layer{'s' * (present > 1)}, so keeping {wanted} prunes nothing.")
