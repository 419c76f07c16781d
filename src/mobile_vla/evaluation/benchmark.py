"""Policies' speed and memory, beside stock Kosmos-2 in the same run."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil

from mobile_vla.core.errors import SetupError
from mobile_vla.core.images import Image, squash
from mobile_vla.core.parallel import core_count
from mobile_vla.core.progress import say
from mobile_vla.evaluation.timing import Cost, measure
from mobile_vla.evaluation.yardsticks import Stock, matrix_rate, time_stock
from mobile_vla.loading import is_export
from mobile_vla.sim.rendering import Renderer
from mobile_vla.sim.suites import Suite

T = TypeVar("T")

FRAME_SIZE = (480, 640)
_FRAMES = 4
_STOCK_NEEDS_GB = 9


@dataclass(frozen=True)
class Standing(Cost):
    share_of_matrix_rate: float | None
    """Its operations a second, over those of a large matrix product in the same precision. None on a GPU."""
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
    frames, costs, stock = _frames(), [], None
    for policy in policies:
        say(f"Timing {policy}.")
        costs.append(_alone(measure, policy, device, "auto" if is_export(policy) else precision, frames, steps))
    if baseline:
        say("Timing stock Kosmos-2, which takes about a minute.")
        stock = _alone(time_stock)
    on_cpu = [cost for cost in costs if cost.device.lower().startswith("cpu")]
    rates = {name: matrix_rate(name) for name in sorted({cost.precision for cost in on_cpu})}

    def standing(cost: Cost) -> Standing:
        step_ms = cost.step.median_ms
        return Standing(
            **vars(cost),
            share_of_matrix_rate=1000 * cost.step_gflop / step_ms / rates[cost.precision] if cost in on_cpu else None,
            times_stock_frame=stock.frame_ms / step_ms if stock else None,
            times_stock_window=stock.window_ms / step_ms if stock else None,
        )

    return Benchmark(core_count(), rates, stock, list(map(standing, costs)))


def _frames() -> list[Image]:
    worlds = (Suite.named("objects").world("recording", 0, index) for index in range(_FRAMES))
    return [squash(Renderer(world).rgb(world.start), FRAME_SIZE) for world in worlds]


def _alone(work: Callable[..., T], *arguments: Any) -> T:
    # Forked from a bare server: a process that was started from this one would inherit its peak of memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        try:
            return pool.submit(work, *arguments).result()
        except BrokenProcessPool as error:
            raise SetupError("The timed process was killed, most likely for want of memory.") from error
