"""Grids over the floor: drawing triangles into them, casting rays through them, and reading between their cells."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from mobile_vla.sim.scenes.triangles import Triangles

Cells = NDArray[np.bool_]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Grid:
    """The centre of cell `[i, j]` is `origin + (i + 0.5, j + 0.5) * cell_m`."""

    origin: tuple[float, float]
    cell_m: float
    shape: tuple[int, int]

    @staticmethod
    def over(low: ArrayLike, high: ArrayLike, cell_m: float) -> "Grid":
        x, y = np.asarray(low, float).tolist()
        rows, columns = np.ceil(np.subtract(high, low) / cell_m).astype(int).tolist()
        return Grid((x, y), cell_m, (rows, columns))

    @property
    def far_corner(self) -> tuple[float, float]:
        return self.origin[0] + self.shape[0] * self.cell_m, self.origin[1] + self.shape[1] * self.cell_m

    def centres(self) -> tuple[Floats, Floats]:
        """Each has the grid's shape."""
        x, y = (
            low + (np.arange(count) + 0.5) * self.cell_m for low, count in zip(self.origin, self.shape, strict=True)
        )
        return np.broadcast_to(x[:, None], self.shape), np.broadcast_to(y, self.shape)

    def rasterised(self, triangles: Triangles, low_m: float, high_m: float) -> Cells:
        """Every cell that any part of a triangle enters between two heights."""
        cells = np.zeros(self.shape, bool)
        _rasterise(triangles, low_m, high_m, *self.origin, self.cell_m, cells)
        return cells

    def interpolated(self, values: NDArray[np.float32], x: ArrayLike, y: ArrayLike) -> Floats:
        """Bilinear. Beyond the grid, its edge goes on."""
        if isinstance(x, float) and isinstance(y, float):
            return np.asarray(_bilinear(values, (x - self.origin[0]) / self.cell_m, (y - self.origin[1]) / self.cell_m))
        i, j = np.broadcast_arrays(*self._in_cells(x, y))
        return np.asarray(_bilinear_each(values, i.flatten(), j.flatten()).reshape(i.shape))

    def ranges(self, cells: Cells, x: float, y: float, headings: Floats, farthest_m: float) -> Floats:
        """From a point to the first marked cell along each heading, or infinity."""
        i, j = self._in_cells(x, y)
        return np.asarray(_cast_each(cells, float(i), float(j), headings, farthest_m / self.cell_m) * self.cell_m)

    def _in_cells(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        return np.subtract(x, self.origin[0]) / self.cell_m, np.subtract(y, self.origin[1]) / self.cell_m


@njit(cache=True, nogil=True)
def _clip(polygon: Floats, count: int, axis: int, bound: float, sign: float, out: Floats) -> int:
    """Sutherland and Hodgman's step: keeps the part where `sign * (coordinate - bound)` is not negative."""
    kept = 0
    for a in range(count):
        b = (a + 1) % count
        here, there = sign * (polygon[a, axis] - bound), sign * (polygon[b, axis] - bound)
        if here >= 0:
            for k in range(3):
                out[kept, k] = polygon[a, k]
            kept += 1
        if here * there < 0:
            for k in range(3):
                out[kept, k] = polygon[a, k] + (polygon[b, k] - polygon[a, k]) * here / (here - there)
            kept += 1
    return kept


@njit(cache=True, nogil=True)
def _rasterise(triangles: Triangles, low: float, high: float, x: float, y: float, cell: float, cells: Cells) -> None:
    polygon, spare, strip = np.empty((16, 3)), np.empty((16, 3)), np.empty((16, 3))
    for corners in triangles:
        a, b, c = corners[0, 2], corners[1, 2], corners[2, 2]
        if max(a, b, c) < low or min(a, b, c) > high:
            continue
        for k in range(3):
            polygon[k, 0], polygon[k, 1] = (corners[k, 0] - x) / cell, (corners[k, 1] - y) / cell
            polygon[k, 2] = corners[k, 2]
        count = _clip(spare, _clip(polygon, 3, 2, low, 1.0, spare), 2, high, -1.0, polygon)
        if not count:
            continue
        first, last = math.floor(polygon[:count, 0].min()), math.floor(polygon[:count, 0].max())
        for i in range(max(first, 0), min(last + 1, cells.shape[0])):
            corners_left = _clip(spare, _clip(polygon, count, 0, i, 1.0, spare), 0, i + 1, -1.0, strip)
            if corners_left:
                start, end = math.floor(strip[:corners_left, 1].min()), math.floor(strip[:corners_left, 1].max())
                cells[i, max(start, 0) : max(end + 1, 0)] = True


@njit(cache=True, nogil=True)
def _bilinear(values: NDArray[np.float32], i: float, j: float) -> float:
    i, j = min(max(i - 0.5, 0.0), values.shape[0] - 1.001), min(max(j - 0.5, 0.0), values.shape[1] - 1.001)
    row, column = int(i), int(j)
    down, across = i - row, j - column
    near = values[row, column] * (1 - across) + values[row, column + 1] * across
    far = values[row + 1, column] * (1 - across) + values[row + 1, column + 1] * across
    return float(near * (1 - down) + far * down)


@njit(cache=True, nogil=True)
def _bilinear_each(values: NDArray[np.float32], i: Floats, j: Floats) -> Floats:
    read = np.empty(len(i))
    for k in range(len(i)):
        read[k] = _bilinear(values, i[k], j[k])
    return read


@njit(cache=True, nogil=True)
def cast(cells: Cells, i: float, j: float, cos: float, sin: float, farthest: float) -> float:
    """Amanatides and Woo's traversal, in units of cells: how far a ray goes to enter a marked one, or infinity."""
    row, column, gone = math.floor(i), math.floor(j), 0.0
    per_row, per_column = 1 / max(abs(cos), 1e-12), 1 / max(abs(sin), 1e-12)
    next_row = (row + 1 - i if cos >= 0 else i - row) * per_row
    next_column = (column + 1 - j if sin >= 0 else j - column) * per_column
    while gone <= farthest and 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1]:
        if cells[row, column]:
            return gone
        if next_row < next_column:
            gone, next_row, row = next_row, next_row + per_row, row + (1 if cos >= 0 else -1)
        else:
            gone, next_column, column = next_column, next_column + per_column, column + (1 if sin >= 0 else -1)
    return math.inf


@njit(cache=True, nogil=True)
def _cast_each(cells: Cells, i: float, j: float, headings: Floats, farthest: float) -> Floats:
    ranges = np.empty(len(headings))
    for k, heading in enumerate(headings):
        # On average the surface lies half a cell beyond the cell's edge.
        ranges[k] = cast(cells, i, j, math.cos(heading), math.sin(heading), farthest) + 0.5
    return ranges
