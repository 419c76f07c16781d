"""An exported policy: a folder of ONNX graphs, one for each stage. docs/formats.md describes it."""

import zlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from pydantic import PositiveInt
from tokenizers import Tokenizer

from mobile_vla.core.errors import CheckpointError, InputError
from mobile_vla.core.images import Image
from mobile_vla.core.manifests import EXPORT_MANIFEST, Versioned
from mobile_vla.core.parallel import core_count
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.wording import Wording, WordingSpec
from mobile_vla.runtime.stepping import Array, StagedPolicy, Verdict

TOKENIZER = "tokenizer.json"
_CPU, _GPU = "CPUExecutionProvider", ("TensorrtExecutionProvider", "CUDAExecutionProvider")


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
        self.spec, self.window, providers = manifest.spec, manifest.window, _providers(device)
        self.precision = manifest.precision
        for name, expected in manifest.checksums.items():
            if not (folder / name).is_file() or checksum(folder / name) != expected:
                raise CheckpointError(f"{folder / name} is missing, damaged or from another export. Copy it again.")
        try:
            self._wording = Wording(Tokenizer.from_file(str(folder / TOKENIZER)), manifest.wording)
            self._bind = _Graph(folder / "bind.onnx", providers, seldom=True)
            self._see, self._follow, self._decide = (
                _Graph(folder / f"{stage}.onnx", providers) for stage in ("see", "follow", "decide")
            )
        except Exception as error:  # Neither library's errors share any other base.
            raise CheckpointError(f"The export in {folder} cannot be loaded ({error}). Copy it again.") from error
        if tuple(self._see.session.get_inputs()[0].shape[1:3]) != self.spec.image_size:
            raise CheckpointError(
                f"The image_size in {folder / EXPORT_MANIFEST} is not that of its graphs. Copy it again."
            )
        self.device = self._see.session.get_providers()[0]
        """The provider of ONNX Runtime that it runs on."""
        if device.startswith("cuda") and self.device == _CPU:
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


class _Graph:
    def __init__(self, path: Path, providers: list[Any], seldom: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = core_count(), 3
        # Each graph has threads of its own, which would go on spinning while the next graph needs the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Repacked weights multiply faster, but are a second copy.
        options.add_session_config_entry("session.disable_prepacking", str(int(seldom)))
        self.session = onnxruntime.InferenceSession(path, options, providers)
        self._names = [each.name for each in self.session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[Array]:
        return self.session.run(None, dict(zip(self._names, inputs, strict=True)))


def _providers(device: str) -> list[Any]:
    kind, _, number = device.partition(":")
    available = [name for name in _GPU if name in onnxruntime.get_available_providers()]
    if kind not in ("auto", "cpu", "cuda") or not (number or "0").isdecimal():
        raise InputError(f"The device {device!r} cannot be used. An export runs on cpu, cuda or cuda:N.")
    if kind == "cuda" and not available:
        raise InputError("This ONNX Runtime has no GPU provider. Install onnxruntime-gpu in its place, or use cpu.")
    return [*((name, {"device_id": int(number or 0)}) for name in available if kind != "cpu"), _CPU]
