"""Graphs on ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from mobile_vla.core.errors import InputError
from mobile_vla.core.parallel import core_count

CPU, _GPU = "CPUExecutionProvider", ("TensorrtExecutionProvider", "CUDAExecutionProvider")


class Graph:
    def __init__(self, path: Path, providers: list[Any], seldom: bool = False, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads or core_count(), 3
        # Each graph has threads of its own, which would go on spinning while the next graph needs the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Repacked weights multiply faster, but are a second copy.
        options.add_session_config_entry("session.disable_prepacking", str(int(seldom)))
        self.session = onnxruntime.InferenceSession(path, options, providers)
        self._names = [each.name for each in self.session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[NDArray[np.float32]]:
        return self.session.run(None, dict(zip(self._names, inputs, strict=True)))


def providers_for(device: str) -> list[Any]:
    kind, _, number = device.partition(":")
    available = [name for name in _GPU if name in onnxruntime.get_available_providers()]
    if kind not in ("auto", "cpu", "cuda") or not (number or "0").isdecimal():
        raise InputError(f"The device {device!r} cannot be used. An export runs on cpu, cuda or cuda:N.")
    if kind == "cuda" and not available:
        raise InputError("This ONNX Runtime has no GPU provider. Install onnxruntime-gpu in its place, or use cpu.")
    return [*((name, {"device_id": int(number or 0)}) for name in available if kind != "cpu"), CPU]
