"""Corrective rounds: the policy drives new worlds like the recorded ones, and the expert labels every state."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from mobile_vla.core.episode import Origin
from mobile_vla.core.images import Image
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Context, Decision
from mobile_vla.core.progress import progress
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.splits import frames_digest
from mobile_vla.models.policy import TrainedPolicy
from mobile_vla.sim.recording import record_episode
from mobile_vla.sim.suites import Suite
from mobile_vla.training.cache import FeatureCache
from mobile_vla.training.config import TrainConfig

_FEWEST_EPISODES = 4


class _KeepingDriver:
    """Drives one episode and keeps its features, so that training need not encode those frames again."""

    def __init__(self, policy: TrainedPolicy, surveyed: bool) -> None:
        self.spec, self._policy, self._surveyed = policy.spec, policy, surveyed
        self.features: list[Tensor] = []

    def start(self, instruction: str) -> "_KeepingDriver":
        self._session = self._policy.start(instruction)
        return self

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        seen, surveyed = self._session.perceive(rgb)
        self.features.append(surveyed if self._surveyed else seen)
        return self._session.decide(surveyed)


def record_round(
    policy: TrainedPolicy,
    origins: Sequence[Origin],
    config: TrainConfig,
    number: int,
    out: Path,
    cache: FeatureCache,
    surveyed: bool,
) -> None:
    """Records into `out` whichever of the round's episodes it lacks, and their features into the cache."""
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
            driver = _KeepingDriver(policy, surveyed)
            episode = record_episode(suite, world, robot, path.stem, driver)
            cache.store(surveyed).write(frames_digest(episode), driver.features)
            write_episode(episode, path)

    for _ in progress(parallel_map(record, jobs), f"Corrective round {number}", len(jobs)):
        pass
