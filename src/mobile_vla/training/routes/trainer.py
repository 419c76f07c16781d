"""Training a policy like `routes`. It needs no recordings: its two networks learn from the simulator directly."""

from pathlib import Path

import torch
from pydantic import Field

from mobile_vla.core.commands import COMMAND_SPACE, SPEED
from mobile_vla.core.errors import InputError
from mobile_vla.core.policy import PolicySpec
from mobile_vla.loading import checkpoint_folder
from mobile_vla.models.checkpoint import find_checkpoint, read_model, read_weights
from mobile_vla.models.compute import Compute, advice_on_memory
from mobile_vla.models.config import GroundedConfig, WayfinderConfig
from mobile_vla.models.routes.wayfinder import Wayfinder
from mobile_vla.runtime.wayfinding.steering import LONGEST_M
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.kinds import KINDS
from mobile_vla.training.batches import Samples
from mobile_vla.training.config import Recipe, Schedule
from mobile_vla.training.fitting import Fitting
from mobile_vla.training.optimisation import Loss
from mobile_vla.training.phases import Phase
from mobile_vla.training.routes.reading import ReaderLoss, RouteSamples
from mobile_vla.training.routes.scouting import ScoutLoss, Views, ViewSamples

_SENTENCES, _HELD_OUT_SENTENCES = 10_000, 1_000
_HELD_OUT_HOUSES = 0.03


class WayfinderRecipe(Recipe):
    survey: str = "default"
    """A grounded policy, whose towers and survey are taken as they are."""
    houses: int = Field(default=5000, ge=2)
    reading: Schedule = Schedule(epochs=12, min_steps=1, max_steps=10**6, batch_size=48, learning_rate=4e-3)
    scouting: Schedule = Schedule(epochs=4, min_steps=1, max_steps=10**6, batch_size=32, learning_rate=3e-3)


def train_wayfinder(recipe: WayfinderRecipe, out: Path, compute: Compute, resume: bool = False) -> Path:
    """As `trainer.train`."""
    fitting = Fitting(recipe, out, compute, resume)
    torch.manual_seed(recipe.seed)
    network = _starting_network(recipe.survey, fitting.compute)
    with fitting.first_process_first():
        fitting.folder.claim(recipe)
    views, houses = Views(network, fitting.folder.cache, recipe.seed), range(recipe.houses)
    held_out = max(round(_HELD_OUT_HOUSES * len(houses)), 1)

    def prepare(phase: Phase, finished: bool) -> tuple[Loss, Samples, Samples]:
        if phase.learns == "reading":
            return ReaderLoss(network), RouteSamples(network, _SENTENCES), RouteSamples(network, _HELD_OUT_SENTENCES)
        with fitting.first_process_alone() as first:
            if first and not finished:
                views.encode(houses)
        return ScoutLoss(network), ViewSamples(views, houses[held_out:]), ViewSamples(views, houses[:held_out])

    size = (network.config.grounded.image.size,) * 2
    spec = PolicySpec(
        units="si",
        control_period_s=LONGEST_M / SPEED,
        action_space=COMMAND_SPACE,
        image_size=size,
        commands=True,
        languages=("en",),
    )
    phases = [
        Phase("reading", recipe.reading, frozenset(["language"]), learns="reading"),
        Phase("scouting", recipe.scouting, frozenset(["control"])),
    ]
    with advice_on_memory():
        fitting.run(network, spec, phases, prepare)
    return find_checkpoint(out)


def _starting_network(policy: str, compute: Compute) -> Wayfinder:
    folder = checkpoint_folder(policy)
    encoder = read_model(folder).encoder
    if not isinstance(encoder, GroundedConfig) or encoder.glance:
        raise InputError(
            f"{policy} has no maps that masks taught. Give a `grounded` policy from the simulator's episodes."
        )
    network = Wayfinder(WayfinderConfig(grounded=encoder, colours=tuple(COLOURS), kinds=tuple(KINDS)), compute)
    theirs = read_weights(folder)
    network.surveyor.load_state_dict(
        {name: theirs[f"encoder.surveyor.{name}"] for name in network.surveyor.state_dict()}
    )
    return network
