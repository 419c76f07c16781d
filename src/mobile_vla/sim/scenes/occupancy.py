"""Where a scene is solid: for the base, for a range finder, and for "not through a wall"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from mobile_vla.core.errors import InputError
from mobile_vla.sim.hardware import BASE_HEIGHT, SCAN_HEIGHT
from mobile_vla.sim.scenes.grids import Cells, Floats, Grid
from mobile_vla.sim.scenes.names import is_building
from mobile_vla.sim.scenes.scene import Scene, SceneObject
from mobile_vla.sim.scenes.triangles import Triangles, normals_of, triangles_of

CELL_M = 0.02
LOWEST_OBSTACLE_M = 0.03
REACHABLE_RADIUS_M = 0.2
_DEEPEST_FLOOR_M = -0.08
_WIDEST_CRACK_CELLS = 7
_WALL_BAND_M = (1.0, 2.4)
_MARGIN_M = 0.3
_MOST_CELLS = 40_000_000


@dataclass(frozen=True, eq=False)
class StoredOccupancy:
    """A scene's own collision truth."""

    grid: Grid
    blocked: Cells
    reachable: Cells | None = None


@dataclass(frozen=True, eq=False)
class Occupancy:
    grid: Grid
    distances: NDArray[np.float32]
    """From each cell to the nearest one that is blocked or has no floor, in metres."""
    reachable: Cells
    """For a disc of REACHABLE_RADIUS_M."""
    fine_grid: Grid
    """Of the two that follow."""
    walls: Cells
    scanned: Cells
    """What a range finder meets."""

    def clearance(self, x: ArrayLike, y: ArrayLike) -> Floats:
        return self.grid.interpolated(self.distances, x, y)


def occupancy_of(scene: Scene, stored: StoredOccupancy | None = None) -> Occupancy:
    triangles = triangles_of(scene.model)
    fine = _grid_round(scene, triangles) if stored is None else _finer(stored.grid)
    if stored is None:
        floor = fine.rasterised(triangles, _DEEPEST_FLOOR_M, LOWEST_OBSTACLE_M)
        # Scans have holes, and a threshold may be missing between two rooms' floors.
        floor = ndimage.minimum_filter(ndimage.maximum_filter(floor, _WIDEST_CRACK_CELLS), _WIDEST_CRACK_CELLS)
        stored = StoredOccupancy(fine, fine.rasterised(triangles, LOWEST_OBSTACLE_M, BASE_HEIGHT) | ~floor)
    grid, free = stored.grid, np.pad(~stored.blocked[1:-1, 1:-1], 1)
    distances = ndimage.distance_transform_edt(free, grid.cell_m).astype(np.float32)
    reachable = stored.reachable
    if reachable is None:
        reachable = _main_region(distances >= REACHABLE_RADIUS_M, grid, scene.objects)
    if not reachable.any():
        raise InputError(
            f"The scene {scene.name} has no floor at height 0 with room for the robot. "
            "It must be in metres, with z up, and have a floor."
        )
    scanned = fine.rasterised(triangles, SCAN_HEIGHT - 0.002, SCAN_HEIGHT + 0.002)
    return Occupancy(grid, distances, reachable, fine, _walls(triangles, scene.objects, fine), scanned)


def _finer(grid: Grid) -> Grid:
    return Grid.over(grid.origin, grid.far_corner, CELL_M)


def _grid_round(scene: Scene, triangles: Triangles) -> Grid:
    """Round whatever stands up, so that a vast ground plane costs nothing."""
    heights = triangles[..., 2].max(axis=1, initial=-np.inf)
    if not (heights > LOWEST_OBSTACLE_M).any():
        raise InputError(f"The scene {scene.name} has nothing above its floor. It must be in metres, with z up.")
    standing, everything = triangles[heights > LOWEST_OBSTACLE_M, :, :2], triangles[..., :2]
    low = np.maximum(standing.min(axis=(0, 1)) - 5, everything.min(axis=(0, 1)))
    high = np.minimum(standing.max(axis=(0, 1)) + 5, everything.max(axis=(0, 1)))
    # Round numbers in a model then fall in the middle of cells, and not on their edges.
    grid = Grid.over((np.floor((low - _MARGIN_M) / CELL_M) - 0.5) * CELL_M, high + _MARGIN_M, CELL_M)
    if grid.shape[0] * grid.shape[1] > _MOST_CELLS:
        raise InputError(
            "The scene {} is {:.0f} by {:.0f} m, which is too large. Check its unit, or crop it.".format(
                scene.name, *(high - low)
            )
        )
    return grid


def _main_region(free: Cells, grid: Grid, objects: Sequence[SceneObject]) -> Cells:
    """The connected floor that has most furniture beside it: not the garden, nor the inside of a wardrobe."""
    labels, count = ndimage.label(free)
    if not count:
        return free
    areas = np.bincount(labels.ravel())
    beside = np.zeros(count + 1)
    for thing in objects:
        if not is_building(thing.name):
            corners = np.reshape(thing.footprint, (2, 2)) + np.array([[-0.3], [0.3]])
            (i, j), (k, m) = ((corners - grid.origin) / grid.cell_m).astype(int).clip(0)
            beside[np.unique(labels[i:k, j:m])] += 1
    # Beyond the size of a room, more area counts only to break ties.
    scores = (beside + 0.1) * np.minimum(areas * grid.cell_m**2, 10) + areas / areas.sum()
    return np.asarray(labels == 1 + scores[1:].argmax())


def _walls(triangles: Triangles, objects: Sequence[SceneObject], grid: Grid) -> Cells:
    """Where something upright stands near the floor, and above it something that is no named furniture."""
    normals = normals_of(triangles)
    upright = triangles[np.abs(normals[:, 2]) <= np.hypot(normals[:, 0], normals[:, 1])]
    low = np.minimum(np.minimum(upright[:, 0], upright[:, 1]), upright[:, 2]).T.copy()
    high = np.maximum(np.maximum(upright[:, 0], upright[:, 1]), upright[:, 2]).T.copy()
    furniture = np.zeros(len(upright), bool)
    for thing in objects:
        if not is_building(thing.name):
            xmin, ymin, xmax, ymax = np.add(thing.footprint, (-CELL_M, -CELL_M, CELL_M, CELL_M)).astype(np.float32)
            within = (low[0] >= xmin) & (low[1] >= ymin) & (high[0] <= xmax) & (high[1] <= ymax)
            furniture |= within & (high[2] <= thing.height + CELL_M)
    above = ndimage.maximum_filter(grid.rasterised(upright[~furniture], *_WALL_BAND_M), 5)
    return np.asarray(grid.rasterised(upright, LOWEST_OBSTACLE_M, BASE_HEIGHT) & above)
