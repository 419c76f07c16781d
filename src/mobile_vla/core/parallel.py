"""Work on every core. Rendering, image coding and tensor maths all release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Beyond this, threads only queue for the lock.
_MOST_WORKERS = 8

on_worker_start: list[Callable[[], None]] = []
"""A library with threads of its own adds a function here that keeps it to one in each worker."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count() -> int:
    # More threads than cores, since each spends part of its time waiting for the lock or for the renderer.
    return min(core_count() + 2, _MOST_WORKERS)


def _start_worker() -> None:
    for prepare in on_worker_start:
        prepare()


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Results in order. Unlike `Executor.map` it reads `items` only a little ahead, so memory stays flat."""
    workers = worker_count()
    pool = ThreadPoolExecutor(workers, initializer=_start_worker)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
