"""Corrective rounds: the policy drives new worlds like the recorded ones, and the expert labels every state."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from mobile_vla.core.episode import Origin
from mobile_vla.core.images import Image
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Policy
from mobile_vla.core.progress import progress
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.splits import frames_digest
from mobile_vla.models.policy import TorchPolicy
from mobile_vla.sim.recording import record_episode
from mobile_vla.sim.suites import Suite
from mobile_vla.training.cache import FeatureCache
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.teaching import relabelled

_FEWEST_EPISODES = 4


def _keeping(policy: TorchPolicy, seen: list[Tensor]) -> TorchPolicy:
    """The same policy, which adds what it sees to `seen`, so that training need not encode those frames again."""

    def see(frame: Image) -> Tensor:
        seen.append(policy.see(frame))
        return seen[-1]

    driver = copy(policy)
    vars(driver).update(see=see)
    return driver


def kinds_of_world(origins: Iterable[Origin]) -> list[tuple[Origin, int]]:
    """Each suite, as it was narrowed and driven, with its number of episodes."""
    counts = Counter(origin.model_copy(update={"world": 0}) for origin in origins)
    return sorted(counts.items(), key=lambda pair: pair[0].model_dump_json())


def record_round(
    policy: TorchPolicy,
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
    for origin, recorded in kinds_of_world(origins):
        suite = replace(Suite.of(origin), time_limit_s=config.corrections.time_limit_s)
        count = max(math.ceil(config.corrections.share * recorded), _FEWEST_EPISODES)
        jobs += [(suite, origin.robot, index) for index in range(len(jobs), len(jobs) + count)]

    keepers: dict[str, int] = {}

    def record(job: tuple[Suite, str, int]) -> None:
        suite, robot, index = job
        path = out / f"{suite.name}_{index:06d}.h5"
        if not path.exists():
            world = suite.world("correction", config.seed, number * len(jobs) + index)
            seen: list[Tensor] = []
            episode = record_episode(suite, world, robot, path.stem, _keeping(policy, seen))
            # A scene that is asked both ways may be driven alike, and two workers must not write one file.
            if keepers.setdefault(digest := frames_digest(episode), index) == index:
                cache.keep(digest, [torch.cat(seen)], surveyed)
            write_episode(relabelled(episode, teacher) if teacher else episode, path)

    for _ in progress(parallel_map(record, jobs), f"Corrective round {number}", len(jobs)):
        pass
