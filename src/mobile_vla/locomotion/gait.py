"""A trained gait: a folder with `gait.json` and the network in ONNX."""

from pathlib import Path

import numpy as np
import onnxruntime

from mobile_vla.core.errors import CheckpointError, choose
from mobile_vla.core.manifests import Versioned
from mobile_vla.locomotion.description import Floats
from mobile_vla.locomotion.robots import ROBOTS

MANIFEST = "gait.json"
NETWORK = "gait.onnx"
SHIPPED = Path(__file__).parent / "shipped"


class GaitManifest(Versioned):
    format_version: int = 1
    robot: str
    seeing: bool
    """Whether it reads a height map."""
    steps: int
    """Control steps that it learned from, with those of the gait that it started from."""


def is_gait(folder: str | Path) -> bool:
    return (Path(folder) / MANIFEST).is_file()


class Gait:
    def __init__(self, source: str | Path) -> None:
        """`source` is `blind`, `seeing`, or a folder that `gait train` wrote, which wins where it has such a name."""
        shipped = {folder.name: folder for folder in sorted(SHIPPED.glob("*"))}
        folder = Path(source) if is_gait(source) else shipped.get(str(source), Path(source))
        if not ((folder / MANIFEST).is_file() and (folder / NETWORK).is_file()):
            raise CheckpointError(
                f"{source} is neither a shipped gait ({', '.join(shipped)}) nor a folder that `gait train` wrote."
            )
        self.manifest, options = GaitManifest.read(folder / MANIFEST), onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._network = onnxruntime.InferenceSession(folder / NETWORK, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise CheckpointError(f"The gait in {folder} is damaged ({error}). Copy it again.") from error
        self.robot = choose("legged robot", self.manifest.robot, ROBOTS)

    def __call__(self, observations: Floats) -> Floats:
        return self._network.run(None, {"observations": observations.astype(np.float32)})[0].astype(float)
