"""Corrective rounds: the policy drives new worlds like the recorded ones, and the expert labels every state."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mobile_vla.core.episode import Origin
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Policy
from mobile_vla.core.progress import progress
from mobile_vla.data.episode_file import write_episode
from mobile_vla.sim.recording import record_episode
from mobile_vla.sim.suites import Suite
from mobile_vla.training.config import TrainConfig

_FEWEST_EPISODES = 4


def record_round(policy: Policy, origins: Sequence[Origin], config: TrainConfig, number: int, out: Path) -> None:
    """Records into `out` whichever of the round's episodes it lacks."""
    jobs: list[tuple[Suite, str, int]] = []
    for (name, robot, kinds), recorded in sorted(Counter((o.suite, o.robot, o.kinds) for o in origins).items()):
        suite = replace(Suite.named(name, kinds), time_limit_s=config.corrections.time_limit_s)
        count = max(math.ceil(config.corrections.share * recorded), _FEWEST_EPISODES)
        jobs += [(suite, robot, index) for index in range(len(jobs), len(jobs) + count)]

    def record(job: tuple[Suite, str, int]) -> None:
        suite, robot, index = job
        path = out / f"{suite.name}_{index:06d}.h5"
        if not path.exists():
            world = suite.world("correction", config.seed, number * len(jobs) + index)
            write_episode(record_episode(suite, world, robot, path.stem, driver=policy), path)

    for _ in progress(parallel_map(record, jobs), f"Corrective round {number}", len(jobs)):
        pass
