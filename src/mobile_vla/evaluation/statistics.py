"""95% intervals."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

Interval = tuple[float, float]


def success_interval(successes: Sequence[bool]) -> Interval:
    """Wilson's interval."""
    interval = stats.binomtest(int(sum(successes)), len(successes)).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def paired_interval(first: Sequence[bool], second: Sequence[bool]) -> Interval:
    """For the first success rate less the second, on the same episodes: Bonett and Price's adjusted Wald."""
    differences = np.array(first, int) - np.array(second, int)
    count = len(differences) + 2
    gained, lost = (np.count_nonzero(differences == sign) + 1 for sign in (1, -1))
    centre = (gained - lost) / count
    margin = stats.norm.ppf(0.975) * np.sqrt(((gained + lost) / count - centre**2) / count)
    return float(max(centre - margin, -1)), float(min(centre + margin, 1))
