"""Walkable distance, by Dijkstra's algorithm on a grid."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from mobile_vla.core.episode import Side
from mobile_vla.sim.hardware import BASE_RADIUS
from mobile_vla.sim.world import Room, Thing

CELL_M = 0.07
# With the knight's moves, a path on the grid is at most 2.8% longer than the straight line.
_MOVES = np.array([(i, j) for i in range(-2, 3) for j in range(-2, 3) if math.gcd(i, j) == 1])
_MARGIN = 3
_Floats = NDArray[np.float64]


class GridField:
    """The cost of driving from any cell of a grid to an end. The two cells along each edge must not be free.

    `x` and `y` are the cells' centres, `toll` is the cost of a metre in each, and `last_step` is the cost of ending
    there, or infinity.
    """

    def __init__(
        self, x: _Floats, y: _Floats, cell_m: float, free: NDArray[np.bool_], toll: _Floats, last_step: _Floats
    ) -> None:
        self._x, self._y, self._cell_m = x, y, cell_m
        self._corner = np.array([x[0, 0], y[0, 0]])
        costs, self._next = dijkstra(_graph(free, toll, last_step, cell_m), indices=free.size, return_predecessors=True)
        self._costs: _Floats = costs[:-1].reshape(free.shape)

    @property
    def costs(self) -> _Floats:
        return self._costs

    def distance(self, x: float, y: float) -> float:
        return self._enter(x, y)[1]

    def waypoint(self, x: float, y: float, ahead_m: float) -> tuple[float, float]:
        """Where the cheapest path from (x, y) first gets `ahead_m` away, or else its end."""
        cell = self._enter(x, y)[0]
        while math.hypot(self._x.flat[cell] - x, self._y.flat[cell] - y) < ahead_m:
            if not 0 <= self._next[cell] < self._costs.size:
                break
            cell = self._next[cell]
        return float(self._x.flat[cell]), float(self._y.flat[cell])

    def within(self, cost: float) -> list[list[float]]:
        return np.stack([self._x, self._y], axis=-1)[self._costs <= cost].tolist()

    def path(self, x: float, y: float, short_by: float) -> list[tuple[float, float]]:
        """The cheapest path from (x, y), as far as where the cost left falls to `short_by`."""
        cell, points = self._enter(x, y)[0], [(x, y)]
        while short_by < self._costs.flat[cell] < math.inf and 0 <= self._next[cell] < self._costs.size:
            cell = self._next[cell]
            points.append((float(self._x.flat[cell]), float(self._y.flat[cell])))
        return points

    def _enter(self, x: float, y: float) -> tuple[int, float]:
        """The best of the cells around a point, and the cost by way of it."""
        i, j = (
            np.rint((np.array([x, y]) - self._corner) / self._cell_m).astype(int).clip(1, np.subtract(self._x.shape, 2))
        )
        around = np.s_[i - 1 : i + 2, j - 1 : j + 2]
        costs = self._costs[around] + np.hypot(self._x[around] - x, self._y[around] - y)
        di, dj = np.unravel_index(costs.argmin(), costs.shape)
        return int((i - 1 + di) * self._costs.shape[1] + j - 1 + dj), float(costs.min())


class DistanceField(GridField):
    """The cost of driving the base from anywhere in a room until its centre reaches a thing's footprint.

    With `side`, the other way round the barrier is closed. With `comfort_m`, driving nearer than that to
    anything else costs extra; without it the cost is the walkable distance in metres.
    """

    def __init__(self, room: Room, target: Thing, side: Side | None = None, comfort_m: float = 0.0) -> None:
        corner = -np.array([room.half_x, room.half_y]) - _MARGIN * CELL_M
        x, y = np.meshgrid(*(np.arange(low, -low, CELL_M) for low in corner), indexing="ij")
        clearance = room.clearance(x, y, ignoring=target)
        free = clearance >= BASE_RADIUS
        if side and room.barrier:
            along, left = room.barrier.footprint.local(x, y)
            free &= (np.abs(along) > 2 * CELL_M) | ((left > 0) == (side == "left"))
        toll = 1 + 12 * (np.maximum(comfort_m - clearance, 0) / max(comfort_m, CELL_M)) ** 2
        to_target = np.maximum(target.footprint.distance(x, y), 0)
        super().__init__(x, y, CELL_M, free, toll, np.where(free & (to_target <= 2 * CELL_M), to_target, np.inf))


def _graph(free: NDArray[np.bool_], toll: _Floats, last_step: _Floats, cell_m: float) -> csr_array:
    """Moves between free cells, and from one extra node to each cell whose `last_step` is finite."""
    cells, ends = np.flatnonzero(free), np.flatnonzero(np.isfinite(last_step))
    neighbours = cells[:, None] + _MOVES @ (free.shape[1], 1)
    open_moves = free.ravel()[neighbours]
    costs = cell_m * np.hypot(*_MOVES.T) * toll.ravel()[cells, None]
    counts = np.zeros(free.size + 2, np.int32)
    counts[cells + 1], counts[-1] = open_moves.sum(axis=1), len(ends)
    weights = np.append(costs[open_moves], last_step.flat[ends] + 1e-9)
    columns = np.append(neighbours[open_moves], ends).astype(np.int32)
    return csr_array((weights, columns, counts.cumsum(dtype=np.int32)), shape=(free.size + 1,) * 2)
