"""The walking task as rsl-rl trains on it: episodes, a terrain curriculum, and a critic that knows the truth."""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from mobile_vla.locomotion.description import Floats
from mobile_vla.locomotion.height_map import CELL_M
from mobile_vla.locomotion.physics import CONTROL_STEP_S
from mobile_vla.locomotion.rewards import HAZARDS, REWARDS, Stride
from mobile_vla.locomotion.rig import Rig
from mobile_vla.locomotion.spine import Senses
from mobile_vla.locomotion.walking import Walking, draw_command

_EPISODE_STEPS = 400
_COMMAND_STEPS = 100
"""The mean life of a command."""
_TERRAIN_SHARES = {"flat": 0.2, "rough": 0.08, "slopes": 0.1, "steps": 0.62}
_LEVEL_STEP = 0.15
_HIGHEST_LEVEL = 1.15
_PASSING_SPEED_ERROR = 0.2
_MAP_SHIFT_M, _MAP_NOISE_M = 0.008, 0.008
"""Training reads the true ground, which is cheap, and spoils it as much as the LiDAR's height map does."""


class WalkingEnvironment(VecEnv):
    def __init__(self, rig: Rig, count: int, seeing: bool, rng: Generator, levels: Floats | None = None) -> None:
        self.num_envs, self.num_actions, self.max_episode_length = count, len(rig.robot.joints), _EPISODE_STEPS
        self.device = "cpu"
        self.cfg: dict[str, Any] = {}
        self.walking, self._seeing, self._rng = Walking(rig, count, rng), seeing, rng
        self.walking.pushed[:] = rng.random(count) < 0.6
        bounds = np.cumsum(list(_TERRAIN_SHARES.values()))
        self._terrains = [list(_TERRAIN_SHARES)[i] for i in np.searchsorted(bounds, (np.arange(count) + 0.5) / count)]
        self._terrains = [self._terrains[index] for index in np.random.default_rng(0).permutation(count)]
        self.levels = np.zeros(count) if levels is None else levels
        """How severe each robot's terrain may be. It rises with each episode that goes well."""
        self.caution = 1.0
        """A factor on the rewards in HAZARDS."""
        self._steps, self._speed_errors = np.zeros(count, int), np.zeros(count)
        self._feet = np.zeros((count, 2 * len(rig.robot.legs)))
        for robot in range(count):
            self._start(robot)
        self._steps[:] = rng.integers(_EPISODE_STEPS, size=count)
        self._observations = self._observe()

    def get_observations(self) -> TensorDict:
        return self._observations

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        stride = self.walking.step(actions.numpy().astype(float))
        terms = {term.__name__: weight * term(stride) for term, weight in REWARDS.items()}
        for term in HAZARDS:
            terms[term.__name__] *= self.caution
        self._steps += 1
        self._speed_errors += stride.speed_error
        self._feet = np.stack([stride.planted, 10 * stride.clearance], axis=2).reshape(self._feet.shape)
        timed_out = (self._steps >= _EPISODE_STEPS) & ~stride.fell
        for robot in np.flatnonzero(timed_out | stride.fell).tolist():
            passed = timed_out[robot] and self._speed_errors[robot] / self._steps[robot] < _PASSING_SPEED_ERROR
            self.levels[robot] = np.clip(self.levels[robot] + _LEVEL_STEP * (1 if passed else -1), 0, _HIGHEST_LEVEL)
            self._start(robot)
        for robot in np.flatnonzero(self._rng.random(self.num_envs) < 1 / _COMMAND_STEPS).tolist():
            self.walking.commands[robot] = draw_command(self._rng, forward_and_yaw_only=False)
        self._observations = self._observe()
        rewards = torch.from_numpy(CONTROL_STEP_S * np.sum(list(terms.values()), axis=0)).float()
        extras = {"time_outs": torch.from_numpy(timed_out), "log": self._figures(stride, terms)}
        return self._observations, rewards, torch.from_numpy(timed_out | stride.fell), extras

    def _start(self, robot: int) -> None:
        self.walking.start(robot, self._terrains[robot], self.levels[robot] * self._rng.uniform(0.7, 1))
        self.walking.commands[robot] = draw_command(self._rng, forward_and_yaw_only=False)
        self._steps[robot] = self._speed_errors[robot] = self._feet[robot] = 0

    def _observe(self) -> TensorDict:
        walking, rng, spine = self.walking, self._rng, self.walking.spine
        motion, ground = walking.physics.motion(), walking.physics.ground
        (x, y), trunk = motion.around(walking.points), motion.position[:, 2:]
        seen = None
        if self._seeing:
            shift_x, shift_y = rng.normal(0, _MAP_SHIFT_M, (2, self.num_envs, 1))
            low_x, low_y = np.floor((x + shift_x) / CELL_M) * CELL_M, np.floor((y + shift_y) / CELL_M) * CELL_M
            lowest = np.minimum(*(ground.height(low_x + CELL_M * far, low_y + CELL_M * far) for far in (0.1, 0.9)))
            seen = lowest - trunk + rng.uniform(-1, 1, x.shape) * _MAP_NOISE_M
        actor = spine.observe(Senses.of(motion, rng), walking.commands, seen)
        truth = [spine.shown_vector(2 * motion.velocity), spine.shown_by_leg(self._feet)]
        critic = np.hstack([actor[:, : -x.shape[1]], spine.shown_ground(ground.height(x, y) - trunk), *truth])
        groups = {"actor": torch.from_numpy(actor).float(), "critic": torch.from_numpy(critic).float()}
        return TensorDict(groups, batch_size=[self.num_envs])

    def _figures(self, stride: Stride, terms: dict[str, Floats]) -> dict[str, float]:
        figures = {
            "walking/speed error": stride.speed_error,
            "walking/yaw error": stride.yaw_error,
            "walking/terrain level": self.levels,
        }
        figures |= {f"rewards/{name}": values for name, values in terms.items()}
        return {name: float(values.sum()) / self.num_envs for name, values in figures.items()}
