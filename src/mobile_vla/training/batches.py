"""Batches. Which samples a step gets depends only on the seed and the step, so a resumed run is exact."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


class Samples(Protocol):
    frames: int

    def __len__(self) -> int: ...

    def batch(self, indices: Sequence[int], rng: Generator) -> Any:
        """Whatever the phase's objective takes."""


@lru_cache(maxsize=4)
def _shuffled(count: int, seed: tuple[int, ...]) -> NDArray[np.int64]:
    return np.random.default_rng(seed).permutation(count)


def batch_indices(samples: Samples, batch_frames: int, number: int, seed: tuple[int, ...]) -> list[int]:
    """Batch `number` of an endless run of shuffled epochs."""
    count = len(samples)
    size = min(max(round(batch_frames * count / samples.frames), 1), count)
    places = (divmod(place, count) for place in range(number * size, (number + 1) * size))
    return [int(_shuffled(count, (*seed, epoch))[offset]) for epoch, offset in places]
