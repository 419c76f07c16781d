"""How closely one path follows another: normalised dynamic time warping (Ilharco et al., 2019)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

SPACING_M = 0.25


def evenly_spaced(points: ArrayLike) -> NDArray[np.float64]:
    """(N, 2) along the same line, with both its ends, so that neither pace nor standing still counts."""
    path = np.asarray(points, float)[:, :2]
    along = np.append(0, np.hypot(*np.diff(path, axis=0).T).cumsum())
    stations = np.linspace(0, along[-1], math.ceil(along[-1] / SPACING_M - 1e-9) + 1)
    return np.stack([np.interp(stations, along, axis) for axis in path.T], axis=1)


def ndtw(path: ArrayLike, reference: ArrayLike, radius_m: float) -> float:
    """1 for the reference itself, and towards 0 as `path` strays from it. Both are (N, 2)."""
    costs = cdist(reference, path)
    warped = costs[0].cumsum()
    for row in costs[1:]:
        entered = np.minimum(warped, np.append(np.inf, warped[:-1])) + row
        # The best place at which to enter this row, and then go along it.
        warped = row.cumsum() + np.minimum.accumulate(entered - row.cumsum())
    return math.exp(-warped[-1] / (len(costs) * radius_m))
