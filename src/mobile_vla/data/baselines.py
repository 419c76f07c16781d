"""What can be scored on recorded actions without looking at a picture or reading a word."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Actions = NDArray[np.float32]


def commonest(actions: Actions) -> Actions:
    """The commonest of (N, 3) actions, taking those that round to the same hundredth as one."""
    _, firsts, counts = np.unique(actions.round(2) + 0.0, axis=0, return_index=True, return_counts=True)
    return actions[firsts[counts.argmax()]]


def commonest_by_step(steps: NDArray[np.int64], actions: Actions, asked: NDArray[np.int64]) -> Actions:
    """For each of `asked`, the commonest action at that step number, or overall where that step never occurs."""
    order = np.argsort(steps, kind="stable")
    numbers, starts = np.unique(steps[order], return_index=True)
    table = np.tile(commonest(actions), (max(numbers[-1], asked.max()) + 1, 1))
    groups: Sequence[Actions] = np.split(actions[order], starts[1:])
    table[numbers] = [group[0] if len(group) == 1 else commonest(group) for group in groups]
    return table[asked]


def previous(actions: Actions) -> Actions:
    """Each frame's previous action. Before the first, the robot stood still."""
    return np.concatenate([np.zeros_like(actions[:1]), actions[:-1]])
