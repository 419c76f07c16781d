"""Named recipes."""

from collections.abc import Sequence

from mobile_vla.core.settings import load_settings
from mobile_vla.training.config import TrainConfig

PRESETS: dict[str, TrainConfig] = {
    "grounded": TrainConfig(),
}


def load_config(source: str, overrides: Sequence[str] = ()) -> TrainConfig:
    """`source` is a preset, or a YAML or JSON file of changes to its `preset`. Overrides are `key.path=value`."""
    return load_settings(TrainConfig, "preset", source, PRESETS, overrides)
