"""Class-agnostic instance segmentation: the objects in a frame, by clustering the dense head's embeddings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.distance import cdist

from mobile_vla.policies.navigator.perception.dense import Percept

_SEEDS, _MOST_SEGMENTS = 300, 14
_SAME_OBJECT, _JOINS = 0.8, 1.1
"""Distances between embeddings: of a cluster's seeds from its centre, and of the pixels that it then takes."""
_FEWEST_PIXELS = 14
_POINTS = 24


@dataclass(frozen=True, eq=False)
class Segment:
    mask: NDArray[np.bool_]
    """Of the size of the percept's planes."""
    points: NDArray[np.float32]
    """(N, 3) in the body frame, spread over its visible surface."""
    range_m: float
    cut_sides: int
    """How many of the picture's edges it touches."""
    description: NDArray[np.float32]
    """What it is classified by: its features, and its size and place."""

    @property
    def quality(self) -> float:
        """Up to 1, for a view that shows the whole of it, large."""
        return float(min(self.mask.sum() / 500, 1.0) ** 0.6 * 0.55**self.cut_sides)


def find_segments(percept: Percept, measured_depth: NDArray[np.float32] | None = None) -> list[Segment]:
    """`measured_depth` has the size of the percept's planes, and places the segments where it is known."""
    labels = _cluster(percept)
    masks = [mask for label in range(labels.max() + 1) if (mask := _main_part(labels == label)).sum() >= _FEWEST_PIXELS]
    features = percept.features.reshape(-1, percept.features.shape[2])
    last_layer = features[:, -features.shape[1] // 3 :]
    return [_segment(percept, mask, last_layer, measured_depth) for mask in masks]


def _cluster(percept: Percept) -> NDArray[np.int64]:
    """A label for each pixel, or -1. The densest cluster is taken first, as in mean shift."""
    objects = percept.objectness > 0.5
    seeds = percept.embedding[objects[::2, ::2]]
    if not len(seeds):
        return np.full(objects.shape, -1)
    seeds = seeds[:: len(seeds) // _SEEDS + 1]
    near, left = cdist(seeds, seeds) < _SAME_OBJECT, np.ones(len(seeds), bool)
    centres: list[np.ndarray] = []
    while left.any() and len(centres) < _MOST_SEGMENTS:
        densest = np.argmax(near[:, left].sum(axis=1) * left)
        centres.append(seeds[near[densest] & left].mean(axis=0))
        left &= ~near[densest] & (np.linalg.norm(seeds - centres[-1], axis=1) > _JOINS)
    distances = cdist(percept.embedding.reshape(-1, seeds.shape[1]), centres)
    labels = np.where(distances.min(axis=1) < _JOINS, distances.argmin(axis=1), -1)
    return np.where(objects, labels.reshape(percept.embedding.shape[:2]).repeat(2, axis=0).repeat(2, axis=1), -1)


def _main_part(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Without the specks that lie apart from it."""
    parts, count = ndimage.label(mask, np.ones((3, 3)))
    if count < 2:
        return mask
    sizes = np.bincount(parts[mask])
    return (sizes >= 0.15 * sizes.max())[parts]


def _segment(percept: Percept, mask: NDArray[np.bool_], features: np.ndarray, measured: np.ndarray | None) -> Segment:
    position, rays = percept.optics.camera.position, percept.optics.rays[mask]
    estimated = _surface(rays, percept.depth[mask])
    points = estimated
    if measured is not None and (known := measured[mask] > 0).mean() > 0.3:
        points = _surface(rays[known], measured[mask][known])
    rows, columns = percept.features.shape[:2]
    cover = mask.reshape(rows, -1, columns, mask.shape[1] // columns).mean(axis=(1, 3), dtype=np.float32).ravel() ** 2
    sides = [mask[0].any(), mask[-1].any(), mask[:, 0].any(), mask[:, -1].any()]
    distance = np.median(percept.depth[mask])
    low, high = (rays * distance + position).min(axis=0), (rays * distance + position).max(axis=0)
    sizes = np.log(
        np.array([high[1] - low[1], high[2] - low[2], np.ptp(estimated[:, 0]), distance, mask.mean()]) + 0.02
    )
    shape = np.array([*sizes, *np.clip([low[2], high[2], position[2]], -0.3, 3), *sides], np.float32)
    # The few numbers of its shape are repeated, so that dropout and the many features do not drown them.
    description = np.concatenate([cover @ features / cover.sum(), np.tile(shape, 8)])
    range_m = float(np.median(np.hypot(points[:, 0], points[:, 1])))
    return Segment(mask, (points + position).astype(np.float32), range_m, int(sum(sides)), description)


def _surface(rays: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Points from the camera. The nearest and the farthest are left out, since a mask's rim shows other things."""
    order = np.argsort(depths)
    chosen = order[(np.linspace(0.1, 0.65, _POINTS) * len(order)).astype(int)]
    return rays[chosen] * depths[chosen, None]
