"""The floor from which a robot has arrived at a name, and the geodesic distance to it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from mobile_vla.sim.hardware import BASE_RADIUS
from mobile_vla.sim.paths import GridField
from mobile_vla.sim.scenes.grids import Cells, Floats, Grid, cast
from mobile_vla.sim.scenes.occupancy import Occupancy
from mobile_vla.sim.scenes.scene import SceneObject
from mobile_vla.sim.world import SUCCESS_RADIUS

_CELL_M = 0.05
_SPACING_M = 0.1
_TOUCHING_CELLS = 1.5
"""A picture on a wall shares the wall's cells, so a line of sight may end so far inside them."""


class Arrival:
    """At any of `objects`."""

    def __init__(self, occupancy: Occupancy, objects: Sequence[SceneObject]) -> None:
        self._occupancy = occupancy
        self.footprints = np.array([thing.footprint for thing in objects], float).reshape(-1, 4)
        self.grid = Grid.over(occupancy.grid.origin, occupancy.grid.far_corner, _CELL_M)

    def gap(self, x: ArrayLike, y: ArrayLike, farthest_m: float = SUCCESS_RADIUS) -> Floats:
        """From points to the nearest part of a footprint that no wall hides. Infinite beyond `farthest_m`."""
        grid, (x, y) = self._occupancy.fine_grid, np.broadcast_arrays(x, y)
        points = (np.stack([x.ravel(), y.ravel()], axis=1) - grid.origin) / grid.cell_m
        boxes = (self.footprints - np.tile(grid.origin, 2)) / grid.cell_m
        gaps = _gaps(self._occupancy.walls, points, boxes, farthest_m / grid.cell_m, _SPACING_M / grid.cell_m)
        return np.asarray(gaps.reshape(x.shape) * grid.cell_m)

    def straight_gap(self, x: float, y: float) -> float:
        """To the nearest footprint, through anything."""
        return math.dist((x, y), self.nearest_point(x, y))

    def nearest_point(self, x: float, y: float) -> tuple[float, float]:
        points = np.clip((x, y), self.footprints[:, :2], self.footprints[:, 2:])
        near_x, near_y = points[np.hypot(*(points - (x, y)).T).argmin()].tolist()
        return near_x, near_y

    @cached_property
    def gaps(self) -> Floats:
        """`gap` on `grid`, where the base fits."""
        x, y = self.grid.centres()
        gaps, free = np.full(self.grid.shape, np.inf), self._occupancy.clearance(x, y) >= BASE_RADIUS
        gaps[free] = self.gap(x[free], y[free])
        return gaps

    @cached_property
    def field(self) -> GridField:
        """Metres to drive until it has arrived."""
        free = self._occupancy.clearance(*self.grid.centres()) >= BASE_RADIUS
        return self.field_over(free, np.ones(free.shape), np.where(np.isfinite(self.gaps), 0.0, np.inf))

    def field_over(self, free: Cells, toll: Floats, last_step: Floats) -> GridField:
        free = np.pad(free[2:-2, 2:-2], 2)
        return GridField(*self.grid.centres(), _CELL_M, free, toll, np.where(free, last_step, np.inf))

    def distance(self, x: float, y: float) -> float:
        """Geodesic as far as the radius of success, and straight from there."""
        gap = float(self.gap(x, y))
        if gap <= SUCCESS_RADIUS:
            return gap
        way = self.field.distance(x, y)
        return SUCCESS_RADIUS + way if math.isfinite(way) else max(self.straight_gap(x, y), SUCCESS_RADIUS)


@njit(cache=True, nogil=True)
def _seen_at(walls: Cells, x: float, y: float, to_x: float, to_y: float, best: float) -> float:
    """The distance between two points if it is under `best` and no wall is between them, or else `best`."""
    length = math.hypot(to_x - x, to_y - y)
    if length >= best:
        return best
    if length <= _TOUCHING_CELLS:
        return length
    hidden = cast(walls, x, y, (to_x - x) / length, (to_y - y) / length, length - _TOUCHING_CELLS) < math.inf
    return best if hidden else length


@njit(cache=True, nogil=True)
def _gaps(walls: Cells, points: Floats, boxes: Floats, farthest: float, spacing: float) -> Floats:
    gaps, beyond = np.full(len(points), np.inf), farthest + 1e-6
    for index in range(len(points)):
        x, y, best = points[index, 0], points[index, 1], beyond
        for box in boxes:
            xmin, ymin, xmax, ymax = box[0], box[1], box[2], box[3]
            near_x, near_y = min(max(x, xmin), xmax), min(max(y, ymin), ymax)
            straight = math.hypot(near_x - x, near_y - y)
            if straight >= best:
                continue
            best = _seen_at(walls, x, y, near_x, near_y, best)
            if best <= straight:
                continue
            # Its nearest point is hidden, but another on the sides that face this way may not be.
            if near_y != y:
                for along in np.linspace(xmin, xmax, 2 + int((xmax - xmin) / spacing)):
                    best = _seen_at(walls, x, y, along, near_y, best)
            if near_x != x:
                for along in np.linspace(ymin, ymax, 2 + int((ymax - ymin) / spacing)):
                    best = _seen_at(walls, x, y, near_x, along, best)
        if best < beyond:
            gaps[index] = best
    return gaps
