"""Trains a gait by rsl-rl's PPO, into a folder that can be resumed and that always holds the latest gait."""

import math
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from torch.utils.tensorboard import SummaryWriter

from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.files import require_unused, staged
from mobile_vla.core.plans import claim_folder
from mobile_vla.core.progress import progress
from mobile_vla.core.settings import Settings
from mobile_vla.locomotion.environment import WalkingEnvironment
from mobile_vla.locomotion.gait import MANIFEST, NETWORK, GaitManifest
from mobile_vla.locomotion.rig import build_rig
from mobile_vla.locomotion.robots import ROBOTS
from mobile_vla.models.onnx_graphs import trace

_ROLLOUT_STEPS = 24
_HIDDEN = (160, 128)
_COURSE = (
    ((12.1e6, 13e6), (1.0, 4.0)),
    ((14e6, 18e6), (0.015, 0.003)),
    ((12.1e6, 14e6), (0.003, 0.0)),
)
"""Steps, and the values at them, of the environment's caution, PPO's step size and its reward for exploring."""
_SAVE_INTERVAL_S = 60.0
_STATE = "resume.pt"


class GaitConfig(Settings):
    robot: str = "go2"
    model: Path | None = None
    seeing: bool = False
    start_from: Path | None = None
    """Another run, whose networks and curriculum this one takes up."""
    robots: PositiveInt = 384
    seed: NonNegativeInt = 0


def train_gait(config: GaitConfig, steps: int, out: Path, resume: bool = False) -> GaitManifest:
    """Trains until the gait has learned from `steps` control steps in all."""
    rig = build_rig(choose("legged robot", config.robot, ROBOTS), config.model)
    if not resume:
        require_unused(out, "Choose another folder, or add --resume to continue the run in it.")
    state = _earlier_state(config, out)
    done = state["steps"] if state else 0
    if steps <= done and not (out / _STATE).exists():
        raise InputError(f"{config.start_from} has had {done:,} steps already, and --steps counts those. Give more.")
    claim_folder(out / "config.json", config.model_dump_json(indent=1), "started with other settings")
    torch.manual_seed(config.seed + done)
    levels = np.resize(state["levels"].numpy(), config.robots) if state else None
    environment = WalkingEnvironment(
        rig, config.robots, config.seeing, np.random.default_rng([config.seed, done]), levels
    )
    ppo = _algorithm(environment)
    if state:
        ppo.load(state, None, strict=True)

    each, saved_at = config.robots * _ROLLOUT_STEPS, time.monotonic()
    with SummaryWriter(str(out / "curves"), purge_step=done + 1) as curves:
        for _ in progress(range(math.ceil((steps - done) / each)), "Training the gait"):
            environment.caution, ppo.desired_kl, ppo.entropy_coef = (np.interp(done, *each).item() for each in _COURSE)
            figures = _iterate(ppo, environment)
            done += each
            for name, value in figures.items():
                curves.add_scalar(name, value, done)
            if time.monotonic() - saved_at > _SAVE_INTERVAL_S:
                _save(ppo, environment, config, done, out)
                saved_at = time.monotonic()
    return _save(ppo, environment, config, done, out)


def _earlier_state(config: GaitConfig, out: Path) -> dict[str, Any] | None:
    folder = out if (out / _STATE).exists() else config.start_from
    if folder is None:
        return None
    if not (folder / _STATE).exists():
        raise InputError(f"{folder} holds no {_STATE}. To start from a gait, give the folder of its training run.")
    return torch.load(folder / _STATE, weights_only=True)


def _algorithm(environment: WalkingEnvironment) -> PPO:
    observations, groups = environment.get_observations(), {"actor": ["actor"], "critic": ["critic"]}
    noise = {"class_name": "GaussianDistribution", "init_std": 0.5, "std_range": (0.08, 1.0), "std_type": "log"}
    actor = MLPModel(observations, groups, "actor", environment.num_actions, _HIDDEN, distribution_cfg=noise)
    with torch.no_grad():
        # It starts as the clock alone, and a blind gait that is given sight starts by ignoring it.
        actor.mlp[-1].weight *= 0.05
        actor.mlp[-1].bias.zero_()
        actor.mlp[0].weight[:, -len(environment.walking.points) :] = 0
    critic = MLPModel(observations, groups, "critic", 1, _HIDDEN)
    storage = RolloutStorage("rl", environment.num_envs, _ROLLOUT_STEPS, observations, [environment.num_actions], "cpu")
    return PPO(actor, critic, storage, num_learning_epochs=4, gamma=0.98)


def _iterate(ppo: PPO, environment: WalkingEnvironment) -> dict[str, float]:
    sums: Counter[str] = Counter()
    observations, threads = environment.get_observations(), torch.get_num_threads()
    # Torch's idle threads spin, and would take the cores from the physics.
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            for _ in range(_ROLLOUT_STEPS):
                observations, rewards, dones, extras = environment.step(ppo.act(observations))
                ppo.process_env_step(observations, rewards, dones, extras)
                sums.update(extras["log"])
            ppo.compute_returns(observations)
    finally:
        torch.set_num_threads(threads)
    losses, statistics = ppo.update()
    figures = {name: total / _ROLLOUT_STEPS for name, total in sums.items()}
    return figures | {f"losses/{name}": value for name, value in losses.items()} | statistics


def _save(ppo: PPO, environment: WalkingEnvironment, config: GaitConfig, steps: int, out: Path) -> GaitManifest:
    manifest = GaitManifest(robot=config.robot, seeing=config.seeing, steps=steps)
    with staged(out / _STATE) as partial:
        torch.save({**ppo.save(), "steps": steps, "levels": torch.from_numpy(environment.levels)}, partial)
    with staged(out / NETWORK) as partial:
        example = environment.get_observations()["actor"].clone()
        trace(ppo.actor.mlp, {"observations": example}, ["actions"], {"observations": 0}).save(
            partial, external_data=False
        )
    manifest.write(out / MANIFEST)
    return manifest
