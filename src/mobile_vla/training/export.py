"""A checkpoint as a folder that ONNX Runtime alone can run. It is kept only if it agrees with the checkpoint."""

import gc
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mobile_vla.core.errors import InputError, MobileVLAError
from mobile_vla.core.files import require_unused, staged
from mobile_vla.core.images import squash
from mobile_vla.core.manifests import EXPORT_MANIFEST
from mobile_vla.core.progress import progress
from mobile_vla.core.windows import history
from mobile_vla.evaluation.sensitivity import Probe
from mobile_vla.models.checkpoint import find_checkpoint, load_checkpoint, read_manifest
from mobile_vla.models.compute import Compute, advice_on_memory
from mobile_vla.models.config import WayfinderConfig
from mobile_vla.models.network import Network
from mobile_vla.models.onnx_graphs import trace
from mobile_vla.models.policy import TrainedPolicy
from mobile_vla.runtime.exported import TOKENIZER, ExportedPolicy, ExportManifest, checksum
from mobile_vla.runtime.stepping import StagedPolicy
from mobile_vla.training.quantisation import quantise

_EXAMPLE = "go to the red box"
_QUANTISED = {"bind": ["Gather", "MatMul"], "see": ["MatMul"], "follow": ["MatMul"], "decide": ["MatMul", "LSTM"]}
_MEAN_LIMIT, _ARRIVAL_LIMIT = {False: 1e-3, True: 0.05}, {False: 1e-3, True: 0.2}
"""On the differences in `Agreement`, in fp32 and in INT8."""


class Disagreement(MobileVLAError):
    """An export that does not decide as its source does."""


@dataclass(frozen=True)
class Agreement:
    """For each frame, the largest difference in the next action, as a share of its limit, or in a probability."""

    frames: int
    mean: float
    largest: float
    arrival: float
    """The mean difference in that probability, where either has arrived. Such frames are too few to move `mean`."""

    @staticmethod
    def between(source: np.ndarray, copy: np.ndarray) -> "Agreement":
        """Of two results of `_outputs`."""
        gaps, arrived = np.abs(copy - source), np.maximum(source, copy)[:, -1] > 0.5
        arrival = gaps[arrived, -1].sum() / max(arrived.sum(), 1)
        return Agreement(len(gaps), float(gaps.max(axis=1).mean()), float(gaps.max()), float(arrival))

    def is_close(self, int8: bool) -> bool:
        return self.mean <= _MEAN_LIMIT[int8] and self.arrival <= _ARRIVAL_LIMIT[int8]

    def __str__(self) -> str:
        return (
            f"over {self.frames} frames they differ by {self.mean:.2g} on average, {self.arrival:.2g} in arriving, "
            f"and {self.largest:.2g} at most"
        )


def require_exportable(checkpoint: Path) -> None:
    model = read_manifest(find_checkpoint(checkpoint)).model
    if isinstance(model, WayfinderConfig) or model.planner:
        raise InputError(
            f"{checkpoint.name} speaks in commands, and an export cannot. Serve it, and give the robot its URL."
        )
    if getattr(model.encoder, "bits", None):
        raise InputError(
            f"{checkpoint} was trained on 8- or 4-bit weights, which ONNX cannot hold. Train without bits."
        )


def export_policy(checkpoint: Path, out: Path, probes: Sequence[Probe], int8: bool = False) -> Agreement:
    """Every other one of `probes` sets the scales of INT8, and the rest are the check."""
    require_unused(out)
    require_exportable(checkpoint)
    calibration, check = probes[1::2] or probes, probes[::2]
    with advice_on_memory(), staged(out) as partial:
        graphs = partial / "fp32" if int8 else partial
        graphs.mkdir(parents=True)
        manifest, expected = _write_fp32(checkpoint, graphs, check)
        gc.collect()
        if int8:
            frames = [squash(image, manifest.spec.image_size)[None] for probe in calibration for image in probe.images]
            for stage, operators in progress(_QUANTISED.items(), "Quantising"):
                name = f"{stage}.onnx"
                quantise(graphs / name, partial / name, operators, frames if stage == "see" else ())
            (graphs / TOKENIZER).rename(partial / TOKENIZER)
            shutil.rmtree(graphs)
        files = sorted(partial.iterdir())
        for path in files:
            shutil.copymode(partial / TOKENIZER, path)  # onnx leaves its weights readable by their owner alone.
        finished = {"precision": "int8" if int8 else "fp32", "checksums": {path.name: checksum(path) for path in files}}
        manifest.model_copy(update=finished).write(partial / EXPORT_MANIFEST)
        agreement = Agreement.between(expected, _outputs(ExportedPolicy(partial, "cpu"), check))
        if not agreement.is_close(int8):
            raise Disagreement(
                f"The export disagrees with {checkpoint}: {agreement}. {_MEAN_LIMIT[int8]:g} on average and "
                f"{_ARRIVAL_LIMIT[int8]:g} in arriving are allowed. Nothing was written. "
                + ("Export without --int8, or give more of its own recordings with --data." if int8 else "")
            )
    return agreement


def _write_fp32(checkpoint: Path, folder: Path, check: Sequence[Probe]) -> tuple[ExportManifest, np.ndarray]:
    """Also gives what the checkpoint decides, so that its memory can be freed before quantising needs as much."""
    policy = load_checkpoint(checkpoint, Compute.choose("cpu", "fp32"))
    assert isinstance(policy, TrainedPolicy)
    expected, encoder = _outputs(policy, check), policy.network.encoder
    encoder.settle()
    _write_graphs(policy, folder)
    encoder.wording.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    return ExportManifest(
        spec=policy.spec,
        window=policy.window,
        wording=encoder.wording.spec,
        precision="fp32",
        step_flops=policy.step_flops(),
        checksums={},
    ), expected


@torch.no_grad()
def _write_graphs(policy: TrainedPolicy, folder: Path) -> None:
    network, encoder = policy.network, policy.network.encoder

    def follow(seen: Tensor, *bound: Tensor) -> tuple[Tensor, ...]:
        encoded = encoder.follow(encoder.survey(seen), *bound)
        return (encoded.feature,) if encoded.grounding is None else (encoded.feature, encoded.grounding)

    ids = torch.tensor([encoder.wording.ids(_EXAMPLE)])
    frame = torch.zeros(1, *policy.spec.image_size, 3, dtype=torch.uint8)
    bound = {f"bound_{number}": each for number, each in enumerate(encoder.bind(ids))}
    longer = encoder.bind(torch.cat([ids, ids[:, -1:]], dim=1))
    growing = {
        name: int(np.argmax(np.not_equal(short.shape, long.shape)))
        for (name, short), long in zip(bound.items(), longer, strict=True)
        if short.shape != long.shape
    }
    seen = encoder.see(frame)
    followed = follow(seen, *bound.values())
    window = followed[0][:, None].repeat(1, policy.window, 1)
    stages: dict[str, tuple[Callable[..., Any], dict[str, Tensor], Sequence[str], dict[str, int]]] = {
        "bind": (encoder.bind, {"ids": ids}, list(bound), {"ids": 1}),
        "see": (encoder.see, {"frame": frame}, ["seen"], {}),
        "follow": (follow, {"seen": seen, **bound}, ["feature", "grounding"][: len(followed)], growing),
        "decide": (network.verdict, {"features": window}, ["chunk", "arrival"], {}),
    }
    for stage, (function, inputs, outputs, varying) in progress(stages.items(), "Exporting"):
        trace(_Stage(network, function), inputs, outputs, varying).save(folder / f"{stage}.onnx", external_data=True)


class _Stage(nn.Module):
    """The exporter wants a module that owns the weights which a function uses."""

    def __init__(self, network: Network, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, *inputs: Tensor) -> Any:
        return self._function(*inputs)


def _outputs(stages: StagedPolicy, probes: Sequence[Probe]) -> np.ndarray:
    """(frames, outputs + 1): the next action and the probability of arrival, before any threshold hides a change."""
    rows = []
    for probe in progress(probes, "Checking"):
        bound = stages.bind(probe.instructions[0])
        seen = (stages.see(squash(image, stages.spec.image_size)) for image in probe.images)
        features = np.stack([stages.follow(each, bound)[0] for each in seen])
        verdicts = map(stages.decide, features[history(np.arange(len(features)), stages.window)])
        rows += [np.append(verdict.chunk[0], verdict.arrival) for verdict in verdicts]
    return np.array(rows)
