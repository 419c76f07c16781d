"""The errors of a planar range finder and of a depth camera."""

import math
from functools import cache

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from mobile_vla.core.motion import Pose
from mobile_vla.sim.world import Room

SCAN_RANGE_M = 8.0
DEPTH_RANGE_M = (0.15, 8.0)
_BEARINGS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_BEARINGS), np.sin(_BEARINGS)], axis=1)
_LOST_BEAMS = 0.03
_LONGEST_GAP_BEAMS = 12
_HOLES = 0.04
_EDGE_JUMP = 0.1
_TILE = 512

Depth = NDArray[np.float32]


def noisy_scan(room: Room, pose: Pose, rng: Generator) -> NDArray[np.float64]:
    """(N, 2) ahead and to the left, of 360 beams. The error is 1 cm plus 0.5%; single beams and one arc are lost."""
    ranges = room.ranges(pose, _BEARINGS, SCAN_RANGE_M)
    kept = np.isfinite(ranges) & (rng.random(len(ranges)) >= _LOST_BEAMS)
    kept[rng.integers(len(ranges)) :][: rng.integers(_LONGEST_GAP_BEAMS + 1)] = False
    ranges = ranges[kept]
    return np.asarray(
        (ranges + (0.01 + 0.005 * ranges) * rng.standard_normal(len(ranges)))[:, None] * _DIRECTIONS[kept]
    )


def noisy_depth(depth: Depth, rng: Generator) -> Depth:
    """As a stereo camera's: the error is 2 mm plus 4 mm times depth squared, and 0 marks patches and edges lost."""
    shifts = rng.integers(_TILE, size=4)
    return np.asarray(_spoil(np.ascontiguousarray(depth, np.float32), *_tiles(), shifts, *DEPTH_RANGE_M))


@cache
def _tiles() -> tuple[Depth, NDArray[np.bool_]]:
    """Noise and holes that wrap round. Shifting these is ten times as fast as drawing new ones."""
    rng = np.random.default_rng(0)
    fine, coarse, patches = (gaussian_filter(rng.normal(size=(_TILE, _TILE)), s, mode="wrap") for s in (0.5, 4, 3))
    noise = (fine / fine.std() + coarse / coarse.std()) / math.sqrt(2)
    return noise.astype(np.float32), patches < np.quantile(patches, _HOLES)


@njit(cache=True, nogil=True)
def _spoil(
    depth: Depth, noise: Depth, holes: NDArray[np.bool_], shifts: NDArray[np.int64], nearest: float, farthest: float
) -> Depth:
    spoiled = np.zeros_like(depth)
    for row in range(depth.shape[0]):
        noise_row, holes_row = noise[(row + shifts[0]) % _TILE], holes[(row + shifts[1]) % _TILE]
        for column in range(depth.shape[1]):
            metres = depth[row, column]
            at_edge = abs(metres - depth[row, max(column - 1, 0)]) > _EDGE_JUMP * metres
            if nearest <= metres <= farthest and not at_edge and not holes_row[(column + shifts[2]) % _TILE]:
                spoiled[row, column] = metres + (0.002 + 0.004 * metres**2) * noise_row[(column + shifts[3]) % _TILE]
    return spoiled
