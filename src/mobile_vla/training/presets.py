"""Named recipes, and reading a config file and its overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from mobile_vla.core.errors import InputError, choose, unknown_name
from mobile_vla.training.config import TrainConfig

PRESETS: dict[str, TrainConfig] = {
    "grounded": TrainConfig(),
}


def load_config(source: str, overrides: Sequence[str] = ()) -> TrainConfig:
    """`source` is a preset, or a YAML or JSON file of changes to its `preset`. Overrides are `key.path=value`."""
    if source in PRESETS:
        values = PRESETS[source].model_dump()
    elif Path(source).is_file():
        changes = _parse(Path(source).read_bytes(), source)
        if not isinstance(changes, dict):
            raise InputError(f"{source} must hold keys and values, such as `preset: grounded`.")
        values = merged(choose("preset", str(changes.pop("preset", "grounded")), PRESETS).model_dump(), changes)
    else:
        raise InputError(f"{unknown_name('preset', source, PRESETS)} There is no such config file either.")
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write it as key=value, as in model.window=8.")
        change = _parse(text, f"--set {override}")
        for name in reversed(key.strip().split(".")):
            change = {name: change}
        values = merged(values, change)
    return TrainConfig.parse(values, source)


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML or JSON: {' '.join(str(error).split())}") from error
