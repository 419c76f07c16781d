"""Settings are validated once, where they are read. An unknown key is an error that suggests the right one."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from mobile_vla.core.errors import InputError, choose, unknown_name

S = TypeVar("S", bound="Settings")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(unknown_name("key", str(key), cls.model_fields))
        return values

    @classmethod
    def parse(cls: type[S], values: Any, source: object) -> S:
        """`source` names where the values came from, for the message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {first_fault(error.errors())}") from error

    def changed(self: S, overrides: Sequence[str]) -> S:
        """Each override is `key.path=value`."""
        return self.parse(overridden(self.model_dump(), overrides), "--set")


def first_fault(errors: Sequence[Mapping[str, Any]]) -> str:
    """Of pydantic's errors, as "where: why"."""
    place, cause = ".".join(map(str, errors[0]["loc"])), errors[0]["msg"].removeprefix("Value error, ")
    # A nested `Checked` has named its own class, which the place says already.
    cause = re.sub(r"^(Camera|Intrinsics|Body): (.*)\.$", r"\2", cause)
    return f"{place}: {cause}" if place else cause


def load_settings(kind: type[S], what: str, source: str, named: Mapping[str, S], overrides: Sequence[str] = ()) -> S:
    """`source` is a key of `named`, or a YAML or JSON file, which may start from one of those by its key `what`.

    Each override is `key.path=value`.
    """
    if source in named:
        values = named[source].model_dump()
    elif Path(source).is_file():
        values = read_mapping(Path(source))
        if what in values:
            values = merged(choose(what, str(values.pop(what)), named).model_dump(), values)
    else:
        raise InputError(f"{unknown_name(what, source, named)} There is no such file either.")
    return kind.parse(overridden(values, overrides), source)


def read_mapping(path: Path) -> dict[str, Any]:
    # JSON may be indented with tabs, and YAML may not.
    values = _parse(path.read_bytes(), path, json.loads if path.suffix.lower() == ".json" else yaml.safe_load)
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold keys and their values, as `key: value` lines or as a JSON object.")
    return values


def overridden(values: Any, overrides: Sequence[str]) -> Any:
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write it as key=value, as in model.window=8.")
        # A sentence may hold colons and braces, which YAML would take for a mapping.
        words = isinstance(_at(values, key.strip()), str) and text != "null" and not text.startswith(("[", '"', "'"))
        values = merged(values, nested(key.strip(), text if words else _parse(text, f"--set {override}")))
    return values


def _at(values: Any, dotted_key: str) -> Any:
    for name in dotted_key.split("."):
        values = values.get(name) if isinstance(values, dict) else None
    return values


def nested(dotted_key: str, value: Any) -> Any:
    for name in reversed(dotted_key.split(".")):
        value = {name: value}
    return value


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def _parse(text: str | bytes, source: object, load: Callable[[Any], Any] = yaml.safe_load) -> Any:
    try:
        return load(text)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} is not valid YAML or JSON: {' '.join(str(error).split())}") from error
