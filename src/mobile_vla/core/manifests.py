"""The JSON file that says what a saved folder holds, and in which version of its format."""

import json
from pathlib import Path
from typing import TypeVar

from mobile_vla.core.errors import CheckpointError
from mobile_vla.core.files import staged
from mobile_vla.core.settings import Settings

CHECKPOINT_MANIFEST, EXPORT_MANIFEST = "policy.json", "export.json"
NAVIGATOR_MANIFEST = "navigator.json"
RUN_CHECKPOINTS = "checkpoints"
"""The folder of them in a training run."""

V = TypeVar("V", bound="Versioned")


class Versioned(Settings):
    format_version: int
    """A subclass's default is the version that it writes, and the latest that it reads."""

    @classmethod
    def read(cls: type[V], path: Path) -> V:
        try:
            values = json.loads(path.read_bytes())
            version = int(values["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise CheckpointError(f"{path} is damaged ({error}). Copy its folder again.") from error
        if version > (latest := cls.model_fields["format_version"].default):
            raise CheckpointError(
                f"{path} has format version {version}, and this mobile-vla reads up to {latest}. Upgrade mobile-vla."
            )
        return cls.parse(values, path)

    def write(self, path: Path) -> None:
        with staged(path) as partial:
            partial.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
