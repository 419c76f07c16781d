"""What one policy costs. It is run in a process of its own, and imports nothing that the policy does not need."""

import resource
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from time import perf_counter
from typing import Any

import numpy as np
import psutil

from mobile_vla.core.errors import InputError
from mobile_vla.core.images import decode_image
from mobile_vla.loading import load_policy
from mobile_vla.runtime.stepping import LocalPolicy

WARM_UP_STEPS = 20
_COMPARED_STEPS = 100
_INSTRUCTION = "pass the obstacle on the left and go to the red box"
_STAGES = ("see", "follow", "decide")


@dataclass(frozen=True)
class Latency:
    median_ms: float
    p99_ms: float

    @staticmethod
    def of(seconds: Sequence[float] | np.ndarray) -> "Latency":
        return Latency(*(1000 * np.percentile(seconds, [50, 99])).tolist())


@dataclass(frozen=True)
class Cost:
    policy: str
    device: str
    precision: str
    steps: int
    step: Latency
    stages: dict[str, Latency]
    """`prepare` is all that lies outside the others: resizing, copies, and making the decision."""
    instruction_ms: float
    load_s: float
    """With the import of its libraries."""
    peak_memory_mb: float
    step_gflop: float
    early: Latency | None
    late: Latency | None
    """The first hundred steps after the warm-up, and the last hundred, unless those would overlap."""
    memory_growth_mb: float
    """From the end of the warm-up to the last step."""


@dataclass(frozen=True)
class Stock:
    """What transformers' own Kosmos-2 costs."""

    frame_ms: float
    window_ms: float
    """Encoding all twelve frames of the window again, as Mobile VLA's server does at every step."""
    peak_memory_mb: float
    parameters: int


class _Stopwatch:
    """Makes a policy's stages note how long they last took."""

    def __init__(self, policy: LocalPolicy) -> None:
        self.seconds = dict.fromkeys(_STAGES, 0.0)
        for name in _STAGES:
            setattr(policy, name, partial(self._time, name, getattr(policy, name)))

    def _time(self, name: str, stage: Callable[..., Any], *inputs: Any) -> Any:
        started = perf_counter()
        result = stage(*inputs)
        self.seconds[name] = perf_counter() - started
        return result


def peak_memory_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(source: str, device: str, precision: str, jpegs: Sequence[bytes], steps: int) -> Cost:
    """One session of `steps` steps after a warm-up, from JPEGs in memory to decisions."""
    started = perf_counter()
    policy = load_policy(source, device, precision)
    load_s = perf_counter() - started
    if not isinstance(policy, LocalPolicy):
        raise InputError(f"{source} does not run on this machine. Benchmark it where it is served.")
    # The time does not depend on whether it understands.
    policy.spec = policy.spec.model_copy(update={"languages": (*policy.spec.languages, "en")})
    policy.start(_INSTRUCTION)
    timed, started = _Stopwatch(policy), perf_counter()
    session = policy.start(_INSTRUCTION)
    instruction_s, process = perf_counter() - started, psutil.Process()
    for jpeg in islice(cycle(jpegs), WARM_UP_STEPS):
        session.step(decode_image(jpeg))
    seconds = np.full((steps, 2 + len(_STAGES)), np.nan)
    memory = process.memory_info().rss
    for row, jpeg in zip(seconds, cycle(jpegs), strict=False):
        started = perf_counter()
        frame = decode_image(jpeg)
        decoded = perf_counter()
        session.step(frame)
        row[:] = perf_counter() - started, decoded - started, *timed.seconds.values()
    grown, peak_mb, whole = process.memory_info().rss - memory, peak_memory_mb(), seconds[:, 0]
    stages = {"decode": seconds[:, 1], "prepare": whole - seconds[:, 1:].sum(axis=1)}
    stages |= zip(_STAGES, seconds.T[2:], strict=True)
    return Cost(
        policy=source,
        device=policy.device,
        precision=policy.precision,
        steps=steps,
        step=Latency.of(whole),
        stages={name: Latency.of(values) for name, values in stages.items()},
        instruction_ms=1000 * instruction_s,
        load_s=load_s,
        peak_memory_mb=peak_mb,
        step_gflop=policy.step_flops() / 1e9,
        early=Latency.of(whole[:_COMPARED_STEPS]) if steps >= 2 * _COMPARED_STEPS else None,
        late=Latency.of(whole[-_COMPARED_STEPS:]) if steps >= 2 * _COMPARED_STEPS else None,
        memory_growth_mb=grown / 1e6,
    )
