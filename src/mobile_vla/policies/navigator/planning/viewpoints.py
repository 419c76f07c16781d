"""Exploration by next best view: the place and heading that show the most unseen floor for the time they take."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from mobile_vla.core.motion import Pose
from mobile_vla.policies.navigator.mapping.grid import CELL_M
from mobile_vla.policies.navigator.planning.routes import Routes
from mobile_vla.policies.navigator.planning.steering import MAX_SPEED, MAX_YAW_RATE

_HEADINGS = np.arange(48) * math.tau / 48
_BLOCK = 7
"""Each square of so many cells offers its most open cell as a viewpoint."""
_OPAQUE_M = 0.06
"""Sight does not pass nearer than this to an obstacle, so that it cannot leak through the gaps in a wall's hits."""
_UNKNOWN_DEPTH_M = 1.6
_PAST_FURNITURE = 0.25
_OPEN_FLOOR, _BEHIND_SURFACE_M, _BEHIND_WALL_M = 0.1, 0.6, 0.15
"""No goal stands on floor that is known to be clear, so it counts for little. An unseen surface counts as so deep."""
_LEAST_GAIN_M2 = 0.3
_OVERHEAD_S = 2.5
_HYSTERESIS = 1.5
_SAME_VIEW = 0.4
"""In metres, and in radians."""


@dataclass(frozen=True)
class Sight:
    """How much the camera takes in."""

    half_fov: float
    range_m: float
    height_m: float
    lowest_slope: float
    highest_slope: float
    """Of its lines of sight straight ahead, as rise over range."""


def mark_looked(routes: Routes, pose: Pose, sight: Sight, unknown_too: bool = False) -> None:
    """`unknown_too` is for a view that was gone to for its own sake: what it did not show, it will not."""
    grid = routes.grid
    bearings = pose.yaw + np.linspace(-1, 1, 160) * (sight.half_fov + 0.1 * unknown_too)
    start = (np.array(pose[:2]) - grid.origin) / CELL_M
    seen = np.zeros_like(grid.looked)
    blocking = routes.opaque if unknown_too else routes.obstacles
    _cast(blocking, routes.clearance, grid.known, grid.looked, grid.walls, start[None], bearings, sight.range_m, seen)
    grid.looked |= seen if unknown_too else seen & grid.known


def next_view(
    routes: Routes,
    sight: Sight,
    semantic_prior: Callable[[np.ndarray], np.ndarray],
    present: Pose | None,
    spent: Sequence[Pose],
) -> tuple[Pose | None, float]:
    """The best view, or None when nothing is left to see, and the most that any view would show, in square metres.

    `semantic_prior` weighs (N, 2) places. `present` is kept unless it falls behind, and `spent` views are passed over.
    """
    grid, cells, pose = routes.grid, routes.cells, routes.pose
    cells = cells[np.argsort(-routes.clearance[tuple(cells.T)], kind="stable")]
    cells = cells[np.unique(cells // _BLOCK @ (2**16, 1), return_index=True)[1]]
    places = np.vstack([pose[:2], (present or pose)[:2], grid.centre(cells)])
    starts, nowhere = (places - grid.origin) / CELL_M, np.zeros((0, 0), bool)
    rays = _cast(
        routes.opaque, routes.clearance, grid.known, grid.looked, grid.walls, starts, _HEADINGS, sight.range_m, nowhere
    )
    width = 2 * int(sight.half_fov / _HEADINGS[1] - 0.5) + 1
    gains = ndimage.convolve1d(rays * _HEADINGS[1], np.ones(width), axis=1, mode="wrap")
    for view in spent:
        gains[
            np.ix_(np.linalg.norm(places - view[:2], axis=1) < _SAME_VIEW, _angle(_HEADINGS - view.yaw) < _SAME_VIEW)
        ] = 0
    offsets = places - pose[:2]
    arriving = np.where(np.hypot(*offsets.T) > 0.3, np.arctan2(offsets[:, 1], offsets[:, 0]), pose.yaw)
    turns = _angle(arriving - pose.yaw)[:, None] + _angle(_HEADINGS - arriving[:, None])
    seconds = routes.costs[tuple(grid.cell(places).T)][:, None] / MAX_SPEED + turns / MAX_YAW_RATE + _OVERHEAD_S
    utilities = np.where(gains >= _LEAST_GAIN_M2, gains**0.8 / seconds, 0)
    if present is not None:
        utilities[1, round(present.yaw / _HEADINGS[1]) % len(_HEADINGS)] *= _HYSTERESIS
    headings = _HEADINGS[utilities.argmax(axis=1)]
    scores = utilities.max(axis=1) * semantic_prior(places + np.stack([np.cos(headings), np.sin(headings)], axis=1))
    best = scores.argmax()
    x, y = places[best].tolist()
    return Pose(x, y, float(headings[best])) if scores[best] > 0 else None, float(gains.max())


def _angle(turns: np.ndarray) -> NDArray[np.float64]:
    return np.abs((turns + math.pi) % math.tau - math.pi)


@njit(cache=True, nogil=True)
def _cast(
    opaque: np.ndarray,
    clearance: np.ndarray,
    known: np.ndarray,
    looked: np.ndarray,
    walls: np.ndarray,
    starts: np.ndarray,
    bearings: np.ndarray,
    range_m: float,
    seen: np.ndarray,
) -> np.ndarray:
    """(starts, bearings): the unseen area for each radian of each ray. `seen`, unless empty, gets the cells passed."""
    areas = np.zeros((len(starts), len(bearings)))
    for ray in range(len(bearings)):
        cos, sin = math.cos(bearings[ray]), math.sin(bearings[ray])
        for start in range(len(starts)):
            unknown_m, share, new = 0.0, 1.0, False
            for step in range(int(range_m / CELL_M)):
                x, y = int(starts[start, 0] + step * cos), int(starts[start, 1] + step * sin)
                if not (0 < x < known.shape[0] - 1 and 0 < y < known.shape[1] - 1):
                    break
                if clearance[x, y] < _OPAQUE_M:
                    areas[start, ray] += (
                        new * share * step * CELL_M * (_BEHIND_WALL_M if walls[x, y] else _BEHIND_SURFACE_M)
                    )
                    if opaque[x, y] or opaque[x - 1, y] or opaque[x + 1, y] or opaque[x, y - 1] or opaque[x, y + 1]:
                        break
                    share, new = _PAST_FURNITURE, False
                    continue
                unknown_m += CELL_M * (not known[x, y])
                if unknown_m > _UNKNOWN_DEPTH_M:
                    break
                new = not looked[x, y]
                areas[start, ray] += new * share * step * CELL_M**2 * (_OPEN_FLOOR if known[x, y] else 1.0)
                if seen.size:
                    seen[x, y] = True
    return areas
