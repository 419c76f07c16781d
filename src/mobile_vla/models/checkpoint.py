"""A checkpoint: a folder with `policy.json` and the trained weights. docs/formats.md describes it."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import Discriminator, Tag
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from mobile_vla.core.actions import ActionSpace
from mobile_vla.core.errors import CheckpointError, InputError
from mobile_vla.core.files import staged
from mobile_vla.core.manifests import CHECKPOINT_MANIFEST, RUN_CHECKPOINTS, Versioned
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.settings import Settings
from mobile_vla.models.compute import Compute, advice_on_memory
from mobile_vla.models.config import ModelConfig, WayfinderConfig
from mobile_vla.models.network import Network
from mobile_vla.models.policy import TorchPolicy
from mobile_vla.models.routes.wayfinder import Wayfinder
from mobile_vla.models.trainable import Imitator, Trainable

WEIGHTS = "weights.safetensors"


class Standing(Settings):
    """When in its run a checkpoint was saved, and how it did on the validation set of that phase."""

    phase: int
    step: int
    validation_loss: float


def _kind(model: Any) -> str:
    return dict(model).get("kind", "imitator") if isinstance(model, dict | Settings) else "imitator"


class Manifest(Versioned):
    format_version: int = 1
    spec: PolicySpec
    model: Annotated[
        Annotated[ModelConfig, Tag("imitator")] | Annotated[WayfinderConfig, Tag("wayfinder")], Discriminator(_kind)
    ]
    standing: Standing


def build_imitator(config: ModelConfig, space: ActionSpace, compute: Compute) -> Imitator:
    if config.planner:
        return resolve_name("mobile_vla.models.vlm.planner:Planner")(config, compute)
    return Network(config, space, compute)


def save_checkpoint(network: Trainable, spec: PolicySpec, standing: Standing, folder: Path) -> None:
    with staged(folder) as partial:
        partial.mkdir()
        Manifest(spec=spec, model=network.config, standing=standing).write(partial / CHECKPOINT_MANIFEST)
        (partial / WEIGHTS).write_bytes(save({k: v.contiguous() for k, v in network.trained_weights().items()}))


def read_manifest(folder: Path) -> Manifest:
    return Manifest.read(folder / CHECKPOINT_MANIFEST)


def read_model(folder: Path) -> ModelConfig:
    """For work that takes a policy which learned from episodes."""
    model = read_manifest(folder).model
    if isinstance(model, WayfinderConfig):
        raise InputError(f"{folder.name} follows routes by a navigator, and has no encoder or memory. Give another.")
    return model


def ranked_checkpoints(run: Path) -> list[Path]:
    """A run's checkpoints, best first. A later phase has learned from more, and outranks an earlier one."""
    standings = {folder: read_manifest(folder).standing for folder in (run / RUN_CHECKPOINTS).glob("step-*")}
    return sorted(standings, key=lambda folder: (-standings[folder].phase, standings[folder].validation_loss))


def find_checkpoint(folder: Path) -> Path:
    """`folder` itself, or the best checkpoint of the run that it holds."""
    for candidate in (folder, *ranked_checkpoints(folder)):
        if (candidate / CHECKPOINT_MANIFEST).is_file():
            return candidate
    raise CheckpointError(
        f"{folder} holds no {CHECKPOINT_MANIFEST} and no {RUN_CHECKPOINTS}. "
        "Give a folder that `mobile-vla train` has finished."
    )


def read_weights(folder: Path) -> dict[str, Tensor]:
    try:
        return load_file(folder / WEIGHTS)
    except (SafetensorError, FileNotFoundError) as error:
        raise CheckpointError(f"{folder / WEIGHTS} cannot be loaded ({error}). Copy the checkpoint again.") from error


def load_weights(network: Trainable, folder: Path) -> None:
    try:
        network.load_trained_weights(read_weights(folder))
    except ValueError as error:
        raise CheckpointError(f"{folder / WEIGHTS} cannot be loaded ({error}). Copy the checkpoint again.") from error


def load_checkpoint(folder: Path, compute: Compute) -> TorchPolicy:
    folder = find_checkpoint(folder)
    manifest = read_manifest(folder)
    model, spec = manifest.model, manifest.spec
    with advice_on_memory():
        network = (
            Wayfinder(model, compute)
            if isinstance(model, WayfinderConfig)
            else build_imitator(model, spec.action_space, compute)
        )
    load_weights(network, folder)
    return network.policy(spec)
