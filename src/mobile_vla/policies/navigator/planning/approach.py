"""Where to stand, to look at a landmark or to have arrived at it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.motion import Pose
from mobile_vla.policies.navigator.mapping.landmarks import Landmark
from mobile_vla.policies.navigator.planning.routes import Routes
from mobile_vla.policies.navigator.planning.viewpoints import Sight

_VIEWING_M = (0.9, 2.2)
_AGAINST_WALL_M = 0.35
"""A wall as near as this to a landmark may be the one that it stands against."""


def viewing_distance(landmark: Landmark, sight: Sight) -> float:
    """From which the whole of it fits into the picture, since a part of an object is hard to name."""
    heights = landmark.points[:, 2] - sight.height_m
    across = 1.2 * np.ptp(landmark.points[:, :2], axis=0).max() / math.tan(sight.half_fov)
    top = (heights.max() + 0.1) / max(sight.highest_slope, 0.05)
    bottom = (heights.min() - 0.1) / sight.lowest_slope
    return float(np.clip(max(across, top, bottom), *_VIEWING_M))


def is_behind_wall(routes: Routes, landmark: Landmark, places: np.ndarray) -> NDArray[np.bool_]:
    """Whether a wall stands between each of (N, 2) places and the landmark."""
    offsets = landmark.points[None, ::4, :2] - places[:, None]
    offsets = offsets[np.arange(len(places)), np.linalg.norm(offsets, axis=2).argmin(axis=1)]
    shares = np.maximum(1 - _AGAINST_WALL_M / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-6), 0)
    cells = routes.grid.cell(places + np.linspace(0, 1, 24)[:, None, None] * shares * offsets)
    x, y = np.moveaxis(cells.clip(0, np.subtract(routes.obstacles.shape, 1)), 2, 0)
    return np.asarray((routes.obstacles[x, y] & routes.grid.walls[x, y]).any(axis=0))


def standing_place(
    routes: Routes, landmark: Landmark, stand_off_m: float, last: Pose | None, unlike: Sequence[Pose] | None
) -> Pose:
    """At that distance, and near the `last` such place. With `unlike`, it is for a view that differs from those.

    Otherwise the side from which it was seen is preferred, since what lies on the others is not known.
    """
    cells = np.vstack([routes.cells, routes.grid.cell(routes.pose[:2])])
    places = routes.grid.centre(cells)
    distances = np.linalg.norm(places - landmark.centre, axis=1)
    near = np.flatnonzero(distances < max(distances.min(), stand_off_m) + 1.2)
    near = near[:: -(len(near) // 1500 + 1)]
    cells, places = cells[near], places[near]
    directions = (places - landmark.centre) / (distances[near, None] + 1e-6)

    def alignment(viewpoint: Pose) -> np.ndarray:
        offset = np.subtract(viewpoint[:2], landmark.centre)
        return directions @ offset / (np.linalg.norm(offset) + 1e-6)

    excess = landmark.distance_from(places) - stand_off_m
    costs = 4 * np.maximum(excess, 0) + np.maximum(-excess, 0) + 0.12 * routes.costs[tuple(cells.T)]
    costs += 4 * is_behind_wall(routes, landmark, places)
    if unlike:
        costs += 2 * np.max([alignment(viewpoint) for viewpoint in unlike], axis=0).clip(0)
    else:
        aligned = alignment(landmark.seen_from)
        costs += 3 * np.maximum(0.2 - aligned, 0) + (0.3 if unlike is None else 1.0) * (1 - aligned)
    if last is not None:
        costs += 0.4 * np.minimum(np.linalg.norm(places - last[:2], axis=1), 1)
    return Pose(*places[costs.argmin()].tolist())
