"""Mobile VLA's JSON configs, as ours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.settings import merged, nested, overridden, read_mapping
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.presets import PRESETS

_MARKS = {"parent", "act_head", "window_size", "fwd_pred_next_n", "train_setup", "train_dataset"}
_HEADS = {
    "MobileVLALSTMDecoder": "kosmos2-regression",
    "NavPolicyRegression": "kosmos2-regression",
    "MobileVLAClassificationDecoder": "kosmos2-classes",
    "NavPolicy": "kosmos2-classes",
}
_RENAMED = {
    "window_size": "model.window",
    "fwd_pred_next_n": "model.chunk",
    "learning_rate": "actions.learning_rate",
    "weight_decay": "weight_decay",
    "train_setup.lora_r": "model.encoder.lora.rank",
    "train_setup.lora_alpha": "model.encoder.lora.alpha",
    "train_setup.lora_dropout": "model.encoder.lora.dropout",
    "train_setup.gradient_checkpointing": "model.encoder.gradient_checkpointing",
    "act_head.hidden_size": "model.memory.hidden_size",
    "act_head.num_layers": "model.memory.layers",
    "act_head.class_weights": "model.head.class_weights",
    "trainer.max_epochs": "actions.epochs",
    "trainer.accumulate_grad_batches": "accumulate",
    "trainer.gradient_clip_val": "gradient_clip",
    "train_dataset.instruction_override": "model.encoder.instruction_override",
}
_PRECISIONS = {"16": "fp16", "fp16": "fp16", "bf16": "bf16", "32": "fp32", "fp32": "fp32"}


@dataclass(frozen=True)
class LegacyConfig:
    config: TrainConfig
    precision: str
    data: list[Path]
    """The files that `train_dataset` names."""
    data_pattern: str | None
    unused: list[str]


def is_legacy_config(source: str) -> bool:
    return source not in PRESETS and Path(source).is_file() and bool(_MARKS & read_mapping(Path(source)).keys())


def read_legacy_config(path: Path, overrides: Sequence[str] = ()) -> LegacyConfig:
    theirs = {key: value for key, value in _flattened(_with_parents(path, ())) if value is not None}
    values = PRESETS[choose("act_head.type", theirs.pop("act_head.type", "MobileVLALSTMDecoder"), _HEADS)].model_dump()
    ours = {ours: theirs.pop(key) for key, ours in _RENAMED.items() if key in theirs}
    try:
        window = ours.get("model.window", values["model"]["window"])
        ours |= {"clip_frames": window, "actions.batch_size": int(theirs.pop("batch_size", 1)) * window}
        if "train_dataset.train_split" in theirs:
            ours["validation_share"] = round(1 - theirs.pop("train_dataset.train_split"), 6)
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: batch_size and train_dataset.train_split must be numbers.") from error
    if values["model"]["head"]["kind"] == "classes" and "act_head.num_classes" in theirs:
        ours["model.head.table"] = f"{theirs.pop('act_head.num_classes')}-class"
    if not theirs.pop("train_setup.lora_enable", True):
        if not theirs.get("train_setup.freeze_backbone", True):
            raise InputError(f"{path} trains the whole backbone. Set lora_enable, or freeze_backbone, in train_setup.")
        ours |= {f"model.encoder.{part}": "frozen" for part in ("tower", "projector", "decoder")}
    theirs.pop("train_setup.freeze_backbone", None)
    precision = str(theirs.pop("train_setup.precision", "")).partition("-")[0]
    folder, pattern = theirs.pop("train_dataset.data_dir", None), theirs.pop("train_dataset.episode_pattern", "*.h5")
    for key, value in ours.items():
        values = merged(values, nested(key, value))
    return LegacyConfig(
        config=TrainConfig.parse(overridden(values, overrides), f"{path}, in our keys"),
        precision=choose("train_setup.precision", precision, _PRECISIONS) if precision else "auto",
        data=sorted(Path(folder).glob(pattern)) if folder else [],
        data_pattern=str(Path(folder) / pattern) if folder else None,
        unused=sorted(theirs),
    )


def _with_parents(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path} is its own parent. Break the circle.")
    values = read_mapping(path)
    if not (parent := values.pop("parent", None)):
        return values
    # Their configs name a parent from the repository's root, which is some folder above the file.
    found = next((folder / parent for folder in path.resolve().parents if (folder / parent).is_file()), None)
    if found is None:
        raise InputError(f"{path}: its parent {parent} is in no folder at or above it. Correct that path.")
    return merged(_with_parents(found, (*children, path.resolve())), values)


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
