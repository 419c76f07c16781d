"""Progress and time left, on standard error, so that standard output holds only results."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], what: str, total: int | None = None, initial: int = 0) -> Iterable[T]:
    """Work that ends within a second shows nothing. A log file gets a line every half minute."""
    interval_s = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(items, what, total, initial=initial, delay=1.0, mininterval=interval_s, maxinterval=60, unit="")


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
