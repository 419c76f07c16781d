"""The height of the ground around a robot, from point clouds: a simulated LiDAR's or a real one's."""

from collections import deque

import numpy as np
from scipy.ndimage import distance_transform_edt

from mobile_vla.core.errors import InputError
from mobile_vla.locomotion.description import Floats

CELL_M = 0.06
_SIDE = 48
_SCANS = 5


class HeightMap:
    """A grid that is fixed to the ground and follows the robot, so that scans from different places line up.

    A cell holds the lowest point of a scan, which ignores dust and overhangs, and then the highest of those over
    the last five scans, which closes false holes. One that none of them reached keeps its last height, and one
    that was never reached takes its nearest neighbour's.
    """

    def __init__(self, ground_z: float) -> None:
        """`ground_z` is the height of the ground on which the robot stands, which holds until a scan says more."""
        self._corner = np.zeros(2, int)
        self._scans: deque[Floats] = deque(maxlen=_SCANS)
        self._known = np.full((_SIDE, _SIDE), np.nan)
        self._filled = np.full((_SIDE, _SIDE), ground_z)

    def add(self, points: Floats, position: Floats, rotation: Floats) -> None:
        """`points` is (N, 3) in the sensor's frame, without the robot's own body. Points that are not finite are
        skipped. `position` and the 3 x 3 `rotation` place the sensor in a frame with z up, such as odometry's."""
        points, position, rotation = (np.asarray(each, float) for each in (points, position, rotation))
        if (position.shape, rotation.shape) != ((3,), (3, 3)):
            raise InputError(
                "The sensor's pose must be a position (3,) and a rotation matrix (3, 3). "
                "scipy's Rotation makes one from a quaternion."
            )
        if np.ndim(points) != 2 or np.shape(points)[1] != 3:
            raise InputError(f"A point cloud must have the shape (N, 3), not {np.shape(points)}.")
        if not (np.isfinite(position).all() and np.isfinite(rotation).all()):
            raise InputError("The sensor's pose is NaN or infinite, so its scan cannot be placed.")
        self._move_to(np.floor(np.asarray(position[:2]) / CELL_M).astype(int) - _SIDE // 2)
        placed = points[np.isfinite(points).all(axis=1)] @ np.transpose(rotation) + position
        cells = np.floor(placed[:, :2] / CELL_M) - self._corner
        inside = ((cells >= 0) & (cells < _SIDE)).all(axis=1)
        lowest = np.full((_SIDE, _SIDE), np.nan)
        np.fmin.at(lowest, tuple(cells[inside].astype(int).T), placed[inside, 2])
        self._scans.append(lowest)
        recent = np.fmax.reduce(np.array(self._scans))
        self._known = np.where(np.isnan(recent), self._known, recent)
        if np.isnan(self._known).all():
            self._filled[:] = self._filled[_SIDE // 2, _SIDE // 2]
        else:
            nearest = distance_transform_edt(np.isnan(self._known), return_distances=False, return_indices=True)
            self._filled = self._known[tuple(nearest)]

    def heights(self, x: Floats, y: Floats) -> Floats:
        """At points in the frame that `add` was given. Always finite."""
        cells = (np.floor(np.divide(each, CELL_M)).astype(int) for each in (x, y))
        return self._filled[tuple(np.clip(c - low, 0, _SIDE - 1) for c, low in zip(cells, self._corner, strict=True))]

    def _move_to(self, corner: np.ndarray) -> None:
        rows, columns = np.arange(_SIDE) + (corner - self._corner)[:, None]
        kept = np.outer((rows >= 0) & (rows < _SIDE), (columns >= 0) & (columns < _SIDE))
        for grid in (self._known, *self._scans):
            grid[:] = np.where(kept, grid[np.ix_(rows % _SIDE, columns % _SIDE)], np.nan)
        self._corner = corner
