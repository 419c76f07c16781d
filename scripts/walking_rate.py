"""The rate of the walking environment, beside that of MuJoCo alone repeating each step's inputs."""

import time

import numpy as np
import torch

from mobile_vla.locomotion.environment import WalkingEnvironment
from mobile_vla.locomotion.gait import Gait
from mobile_vla.locomotion.learning import GaitConfig
from mobile_vla.locomotion.rig import build_rig

STEPS = 200

gait, robots, seconds = Gait("seeing"), GaitConfig().robots, []
environment = WalkingEnvironment(build_rig(gait.robot), robots, True, np.random.default_rng(0), np.ones(robots))
for _ in range(STEPS):
    actions = torch.from_numpy(gait(environment.get_observations()["actor"].numpy()))
    started = time.perf_counter()
    environment.step(actions)
    between = time.perf_counter()
    environment.walking.physics.repeat_step()
    seconds.append((between - started, time.perf_counter() - between))
whole, bare = robots / np.mean(seconds[STEPS // 4 :], axis=0)
print(f"Control steps a second: {whole:,.0f} with rewards, senses and resets, {bare:,.0f} bare: {whole / bare:.0%}.")
