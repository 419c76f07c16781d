"""A checkpoint: a folder with `policy.json` and the trained weights. docs/formats.md describes it."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from mobile_vla.core.errors import CheckpointError
from mobile_vla.core.files import staged
from mobile_vla.core.manifests import Versioned
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.settings import Settings
from mobile_vla.models.compute import Compute, advice_on_memory
from mobile_vla.models.config import ModelConfig
from mobile_vla.models.network import Network
from mobile_vla.models.policy import TrainedPolicy

MANIFEST = "policy.json"
WEIGHTS = "weights.safetensors"
RUN_CHECKPOINTS = "checkpoints"


class Standing(Settings):
    """When in its run a checkpoint was saved, and how it did on the validation set of that phase."""

    phase: int
    step: int
    validation_loss: float


class Manifest(Versioned):
    format_version: int = 1
    spec: PolicySpec
    model: ModelConfig
    standing: Standing


def save_checkpoint(network: Network, spec: PolicySpec, standing: Standing, folder: Path) -> None:
    with staged(folder) as partial:
        partial.mkdir()
        Manifest(spec=spec, model=network.config, standing=standing).write(partial / MANIFEST)
        (partial / WEIGHTS).write_bytes(save({k: v.contiguous() for k, v in network.trained_weights().items()}))


def read_manifest(folder: Path) -> Manifest:
    return Manifest.read(folder / MANIFEST)


def ranked_checkpoints(run: Path) -> list[Path]:
    """A run's checkpoints, best first. A later phase has learned from more, and outranks an earlier one."""
    standings = {folder: read_manifest(folder).standing for folder in (run / RUN_CHECKPOINTS).glob("step-*")}
    return sorted(standings, key=lambda folder: (-standings[folder].phase, standings[folder].validation_loss))


def find_checkpoint(folder: Path) -> Path:
    """`folder` itself, or the best checkpoint of the run that it holds."""
    for candidate in (folder, *ranked_checkpoints(folder)):
        if (candidate / MANIFEST).is_file():
            return candidate
    raise CheckpointError(
        f"{folder} holds no {MANIFEST} and no {RUN_CHECKPOINTS}. Give a folder that `mobile-vla train` has finished."
    )


def read_weights(folder: Path) -> dict[str, Tensor]:
    try:
        return load_file(folder / WEIGHTS)
    except (SafetensorError, FileNotFoundError) as error:
        raise CheckpointError(f"{folder / WEIGHTS} cannot be loaded ({error}). Copy the checkpoint again.") from error


def load_weights(network: Network, folder: Path) -> None:
    try:
        network.load_trained_weights(read_weights(folder))
    except ValueError as error:
        raise CheckpointError(f"{folder / WEIGHTS} cannot be loaded ({error}). Copy the checkpoint again.") from error


def load_checkpoint(folder: Path, compute: Compute) -> TrainedPolicy:
    folder = find_checkpoint(folder)
    manifest = read_manifest(folder)
    with advice_on_memory():
        network = Network(manifest.model, manifest.spec.action_space, compute)
    load_weights(network, folder)
    return TrainedPolicy(network, manifest.spec)
