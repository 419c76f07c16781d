"""Policies' speed and memory, beside stock Kosmos-2 in the same run."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
import psutil

from mobile_vla.core.errors import SetupError
from mobile_vla.core.images import encode_jpeg, squash
from mobile_vla.core.parallel import core_count
from mobile_vla.core.progress import say
from mobile_vla.evaluation.speed.timing import Cost, Stock, measure
from mobile_vla.loading import is_export

T = TypeVar("T")

FRAME_SIZE = (480, 640)
_FRAMES = 4
_STOCK_NEEDS_GB = 9


@dataclass(frozen=True)
class Standing(Cost):
    """The yardsticks are the CPU's, so a policy on a GPU has none of these."""

    share_of_matrix_rate: float | None
    """Its operations a second, over those of a large matrix product in the same precision."""
    times_stock_frame: float | None
    times_stock_window: float | None


@dataclass(frozen=True)
class Benchmark:
    cores: int
    matrix_gflops: dict[str, float]
    stock: Stock | None
    policies: list[Standing]


def benchmark(
    policies: Sequence[str], steps: int = 200, baseline: bool = True, device: str = "auto", precision: str = "auto"
) -> Benchmark:
    """`precision` is that of the checkpoints among `policies`."""
    if baseline and psutil.virtual_memory().available < _STOCK_NEEDS_GB * 1e9:
        raise SetupError(f"Stock Kosmos-2 needs {_STOCK_NEEDS_GB} GB of free memory. Leave it out with --no-baseline.")
    if baseline and not find_spec("torch"):
        raise SetupError("Stock Kosmos-2 needs the full install. Leave it out with --no-baseline.")
    precisions = ["auto" if is_export(policy) else precision for policy in policies]  # Finds a wrong name at once.
    frames, costs, stock, rates = _frames(), [], None, {}
    for policy, own in zip(policies, precisions, strict=True):
        say(f"Timing {policy}.")
        costs.append(_alone(measure, policy, device, own, frames, steps))
    on_cpu = [cost for cost in costs if cost.device.lower().startswith("cpu")]
    if find_spec("torch"):
        from mobile_vla.evaluation.speed.yardsticks import matrix_rate, time_stock

        if baseline:
            say("Timing stock Kosmos-2, which takes about a minute.")
            stock = _alone(time_stock)
        rates = {name: matrix_rate(name) for name in sorted({cost.precision for cost in on_cpu})}

    def standing(cost: Cost) -> Standing:
        step_ms = cost.step.median_ms
        rate, held_against = (rates.get(cost.precision), stock) if cost in on_cpu else (None, None)
        return Standing(
            **vars(cost),
            share_of_matrix_rate=1000 * cost.step_gflop / step_ms / rate if rate else None,
            times_stock_frame=held_against.frame_ms / step_ms if held_against else None,
            times_stock_window=held_against.window_ms / step_ms if held_against else None,
        )

    return Benchmark(core_count(), rates, stock, list(map(standing, costs)))


def _frames() -> list[bytes]:
    """Only decoding depends on what a frame shows. These have about as much detail as a camera's."""
    blotches = np.random.default_rng(0).integers(0, 256, (_FRAMES, 24, 32, 3), np.uint8)
    return [encode_jpeg(squash(each, FRAME_SIZE), quality=85) for each in blotches]


def _alone(work: Callable[..., T], *arguments: Any) -> T:
    # Forked from a bare server: a process that was started from this one would inherit its peak of memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        try:
            return pool.submit(work, *arguments).result()
        except BrokenProcessPool as error:
            raise SetupError("The timed process was killed, most likely for want of memory.") from error
