"""Corrective rounds: the policy drives new worlds like the recorded ones, and the expert labels every state."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from mobile_vla.core.episode import Origin
from mobile_vla.core.images import Image
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Policy, PolicySpec
from mobile_vla.core.progress import progress
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.splits import frames_digest
from mobile_vla.models.network import Network
from mobile_vla.models.policy import TrainedPolicy
from mobile_vla.sim.recording import record_episode
from mobile_vla.sim.suites import Suite
from mobile_vla.training.cache import FeatureCache
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.teaching import relabelled

_FEWEST_EPISODES = 4


class _KeepingDriver(TrainedPolicy):
    """Drives one episode and keeps what it saw, so that training need not encode those frames again."""

    def __init__(self, network: Network, spec: PolicySpec) -> None:
        super().__init__(network, spec)
        self.seen: list[Tensor] = []

    def see(self, frame: Image) -> Tensor:
        self.seen.append(super().see(frame))
        return self.seen[-1]


def record_round(
    policy: TrainedPolicy,
    origins: Sequence[Origin],
    config: TrainConfig,
    number: int,
    out: Path,
    cache: FeatureCache,
    surveyed: bool,
    teacher: Policy | None = None,
) -> None:
    """Records into `out` whichever of the round's episodes it lacks, and their features into the cache.

    With a `teacher`, its labels take the place of the expert's.
    """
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
            driver = _KeepingDriver(policy.network, policy.spec)
            episode = record_episode(suite, world, robot, path.stem, driver)
            cache.keep(frames_digest(episode), [torch.cat(driver.seen)], surveyed)
            write_episode(relabelled(episode, teacher) if teacher else episode, path)

    for _ in progress(parallel_map(record, jobs), f"Corrective round {number}", len(jobs)):
        pass
