"""Inference off the event loop, with no queue: a frame that would have to wait is refused instead."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException

T = TypeVar("T")


def unavailable(why: str) -> HTTPException:
    return HTTPException(503, why, {"Retry-After": "0"})


class Workers:
    """Used only from the event loop."""

    def __init__(self, capacity: int) -> None:
        self._pool, self._capacity = ThreadPoolExecutor(capacity, "inference"), capacity
        self._busy: set[Hashable] = set()

    async def run(self, history: Hashable, work: Callable[[], T]) -> T:
        """One history takes one frame at a time."""
        if history in self._busy:
            raise unavailable("This session's previous frame is still being decided. Send a fresh one after its reply.")
        if len(self._busy) >= self._capacity:
            raise unavailable("The server is full. Send a fresh frame in a moment.")
        self._busy.add(history)
        future = asyncio.get_running_loop().run_in_executor(self._pool, work)
        future.add_done_callback(lambda _: self._busy.discard(history))
        # A client that hangs up does not stop the thread, so it must not free the thread's place either.
        return await asyncio.shield(future)
