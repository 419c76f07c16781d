"""95% intervals. Episodes in one scene tend to fail together, and then count for less than independent ones."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]
_Z = NormalDist().inv_cdf(0.975)


def _design_effect(values: NDArray[np.int64], scenes: Sequence[int] | None) -> float:
    """How many times larger the variance of the mean is than that of independent episodes."""
    if scenes is None:
        return 1.0
    scene = np.unique(scenes, return_inverse=True)[1]
    if not values.var():
        return len(values) / (scene.max() + 1)
    return max(float((np.bincount(scene, values - values.mean()) ** 2).sum() / len(values) / values.var()), 1.0)


def success_interval(successes: Sequence[bool], scenes: Sequence[int] | None = None) -> Interval:
    """Wilson's interval."""
    values = np.array(successes, int)
    rate, pull = values.mean(), _Z**2 * _design_effect(values, scenes) / len(values)
    centre, margin = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return max(float((centre - margin) / (1 + pull)), 0.0), min(float((centre + margin) / (1 + pull)), 1.0)


def paired_interval(first: Sequence[bool], second: Sequence[bool], scenes: Sequence[int] | None = None) -> Interval:
    """For the first success rate less the second, on the same episodes: Bonett and Price's adjusted Wald."""
    differences = np.array(first, int) - np.array(second, int)
    effect = _design_effect(differences, scenes)
    count = len(differences) / effect + 2
    gained, lost = (np.count_nonzero(differences == sign) / effect + 1 for sign in (1, -1))
    centre = (gained - lost) / count
    margin = _Z * np.sqrt(((gained + lost) / count - centre**2) / count)
    return float(max(centre - margin, -1)), float(min(centre + margin, 1))
