"""An exported policy: a folder of ONNX graphs, one for each stage. docs/formats.md describes it."""

import zlib
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveInt
from tokenizers import Tokenizer

from mobile_vla.core.errors import CheckpointError, InputError
from mobile_vla.core.images import Image
from mobile_vla.core.manifests import EXPORT_MANIFEST, Versioned
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.wording import Wording, WordingSpec
from mobile_vla.runtime.graphs import CPU, Graph, providers_for
from mobile_vla.runtime.stepping import Array, StagedPolicy, Verdict

TOKENIZER = "tokenizer.json"


class ExportManifest(Versioned):
    format_version: int = 1
    spec: PolicySpec
    window: PositiveInt
    wording: WordingSpec
    precision: Literal["fp32", "int8"]
    step_flops: int
    checksums: dict[str, int]
    """Of each other file. Weights that are damaged, or another export's, would load and then drive wrongly."""


def checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


class ExportedPolicy(StagedPolicy):
    def __init__(self, folder: Path, device: str = "auto") -> None:
        self.manifest = manifest = ExportManifest.read(folder / EXPORT_MANIFEST)
        self.spec, self.window, providers = manifest.spec, manifest.window, providers_for(device)
        self.precision = manifest.precision
        for name, expected in manifest.checksums.items():
            if not (folder / name).is_file() or checksum(folder / name) != expected:
                raise CheckpointError(f"{folder / name} is missing, damaged or from another export. Copy it again.")
        try:
            self._wording = Wording(Tokenizer.from_file(str(folder / TOKENIZER)), manifest.wording)
            self._bind = Graph(folder / "bind.onnx", providers, seldom=True)
            self._see, self._follow, self._decide = (
                Graph(folder / f"{stage}.onnx", providers) for stage in ("see", "follow", "decide")
            )
        except Exception as error:  # Neither library's errors share any other base.
            raise CheckpointError(f"The export in {folder} cannot be loaded ({error}). Copy it again.") from error
        if tuple(self._see.session.get_inputs()[0].shape[1:3]) != self.spec.image_size:
            raise CheckpointError(
                f"The image_size in {folder / EXPORT_MANIFEST} is not that of its graphs. Copy it again."
            )
        self.device = self._see.session.get_providers()[0]
        """The provider of ONNX Runtime that it runs on."""
        if device.startswith("cuda") and self.device == CPU:
            raise InputError(f"ONNX Runtime could not start on {device}. Check its CUDA libraries, or use cpu.")

    def step_flops(self) -> int:
        return self.manifest.step_flops

    def bind(self, instruction: str) -> list[Array]:
        return self._bind(np.array([self._wording.ids(instruction)], np.int64))

    def see(self, frame: Image) -> Array:
        return self._see(frame[None])[0]

    def follow(self, seen: Array, bound: list[Array]) -> tuple[Array, Array | None]:
        feature, *grounding = self._follow(seen, *bound)
        return feature[0], grounding[0][0] if grounding else None

    def decide(self, features: Array) -> Verdict:
        chunk, arrival = self._decide(features[None])
        return Verdict(chunk[0], float(arrival[0]))
