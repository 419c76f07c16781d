"""Ground made of square slabs, each with a height and a tilt. The pattern repeats, so it has no edge.

Only the slabs around a robot exist in its physics, and its exact height anywhere costs one look-up.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mobile_vla.locomotion.description import Floats

SLAB_M = 0.5
SLAB_HALF_SIZE = (0.262, 0.262, 0.2)
"""A little wider than its cell, so that tilted slabs leave no cracks."""
_SIDE = 12
_HILL = np.array([0, 1, 1, 1, 1, 0, 0, -1, -1, -1, -1, 0])


def _flat(severity: float, rng: Generator) -> Floats:
    """(side, side, 3): each slab's height at its centre, and its slope along x and along y."""
    return np.zeros((_SIDE, _SIDE, 3))


def _rough(severity: float, rng: Generator) -> Floats:
    return severity * rng.uniform(-1, 1, (_SIDE, _SIDE, 3)) * (0.02, 0.05, 0.05)


def _slopes(severity: float, rng: Generator) -> Floats:
    slabs, slope = _flat(severity, rng), 0.3 * severity * rng.choice([-1, 1]) * _HILL[:, None]
    slabs[..., 0], slabs[..., 1] = (slope.cumsum(axis=0) - slope / 2) * SLAB_M, slope
    return slabs


def _steps(severity: float, rng: Generator) -> Floats:
    slabs = _rough(severity / 3, rng)
    slabs[..., 0] += 0.08 * severity * rng.integers(2, size=(_SIDE, _SIDE))
    return slabs


TERRAINS: dict[str, Callable[[float, Generator], Floats]] = {
    "flat": _flat,
    "rough": _rough,
    "slopes": _slopes,
    "steps": _steps,
}
"""At severity 1: slabs up to 4 cm apart in height, hills of slope 0.3, and rough ground with 8 cm steps."""


class Ground:
    """One terrain for each of a batch of robots."""

    def __init__(self, count: int) -> None:
        self._slabs = np.zeros((count, _SIDE, _SIDE, 3))
        self._first_slab = np.arange(count)[:, None] * _SIDE**2

    def lay(self, robot: int, terrain: str, severity: float, rng: Generator) -> None:
        """The four slabs that meet at the origin stay level, for the robot to start on."""
        self._slabs[robot] = TERRAINS[terrain](severity, rng)
        self._slabs[robot][np.ix_((-1, 0), (-1, 0))] = 0

    def height(self, x: Floats, y: Floats) -> Floats:
        """Under (robots, points)."""
        column, row = np.floor(x / SLAB_M), np.floor(y / SLAB_M)
        height, slope_x, slope_y = self._at(column, row)
        return height + slope_x * (x - (column + 0.5) * SLAB_M) + slope_y * (y - (row + 0.5) * SLAB_M)

    def slabs_around(self, positions: Floats, reach: int) -> tuple[Floats, Floats]:
        """The centres and quaternions of the boxes within `reach` slabs of each robot."""
        offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, 1, -1)
        column, row = np.floor(positions.T[:2, :, None] / SLAB_M) + offsets
        height, slope_x, slope_y = self._at(column, row)
        normal = np.stack([-slope_x, -slope_y, np.ones_like(height)], axis=2)
        normal /= np.sqrt(1 + slope_x**2 + slope_y**2)[..., None]
        tops = np.stack([(column + 0.5) * SLAB_M, (row + 0.5) * SLAB_M, height], axis=2)
        turns = np.stack([1 + normal[..., 2], -normal[..., 1], normal[..., 0], np.zeros_like(height)], axis=2)
        return tops - SLAB_HALF_SIZE[2] * normal, turns / np.sqrt(2 * turns[..., :1])

    def _at(self, column: Floats, row: Floats) -> Floats:
        places = self._first_slab + column.astype(int) % _SIDE * _SIDE + row.astype(int) % _SIDE
        return np.moveaxis(self._slabs.reshape(-1, 3).take(places, axis=0), 2, 0)
