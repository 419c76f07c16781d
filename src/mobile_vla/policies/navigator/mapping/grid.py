"""The occupancy grid. Each sensor has a layer of its own, since each misses obstacles that another sees."""

import math
from enum import IntEnum

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.motion import Pose
from mobile_vla.policies.navigator.mapping.readings import RANGE_M, Reading

CELL_M = 0.05
MOST_CLEARANCE_M = 0.6
_BORDER_M, _GROWTH = RANGE_M + 1.8, 40
_AROUND = np.indices((5, 5)).reshape(2, -1).T - 2
_OCCUPIED = 0.45
_BEST_ERROR_M = 0.03
_SURE, _BESIDE_M = 0.15, 0.7
_AGEING = 0.985
"""What is left of a cell's evidence after a step. Odometry drifts and things move, so old evidence counts less."""


class Layer(IntEnum):
    VISION = 0
    DEPTH = 1
    SCAN = 2


_FUSION = {Layer.VISION: (0.6, 1.5), Layer.DEPTH: (0.65, 2.0), Layer.SCAN: (0.7, 3.0)}
"""What is left of a cell's evidence when it is seen again, and how much more a hit counts than a miss."""


def to_map(points: np.ndarray, pose: Pose) -> NDArray[np.float64]:
    """(N, 2 or 3) from the body frame."""
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    moved = np.array(points, float)
    moved[:, :2] = moved[:, :2] @ np.array([[cos, sin], [-sin, cos]]) + pose[:2]
    return moved


class Grid:
    """It grows as the robot travels. Arrays are indexed [x, y]."""

    def __init__(self) -> None:
        self.origin = np.zeros(2)
        self._occupancy, self._evidence, self._heights = np.zeros((3, len(Layer), 0, 0), np.float32)
        self.known = np.zeros((0, 0), bool)
        """Cells that a sensor has found clear, at some time."""
        self.looked = np.zeros((0, 0), bool)
        """Cells that the camera has seen from near enough to recognise what stands there."""
        self.walls = np.zeros((0, 0), bool)
        """Cells at or beside which the picture has shown a bare wall."""
        self._bumps = np.zeros((0, 0), np.float32)

    def cell(self, points: ArrayLike) -> NDArray[np.int64]:
        return np.floor((np.asarray(points) - self.origin) / CELL_M).astype(int)

    def centre(self, cells: ArrayLike) -> NDArray[np.float64]:
        return self.origin + (np.asarray(cells) + 0.5) * CELL_M

    def advance(self, pose: Pose, radius_m: float) -> None:
        """Begins a step. The floor under the robot is clear, whatever was believed of it."""
        if not self.known.size:
            self.origin = np.array(pose[:2])
        before = np.maximum(-self.cell(np.subtract(pose[:2], _BORDER_M)), 0)
        after = np.maximum(self.cell(np.add(pose[:2], _BORDER_M)) - self.known.shape, 0)
        if before.any() or after.any():
            self._grow(np.stack([before, after], axis=1) + _GROWTH * (np.stack([before, after], axis=1) > 0))
        self._evidence *= _AGEING
        self._bumps *= _AGEING
        x, y = self._disc(pose[:2], radius_m)
        self._occupancy[:, x, y] = self._bumps[x, y] = 0
        self.known[x, y] = self.looked[x, y] = True

    def integrate(self, layer: Layer, reading: Reading, pose: Pose) -> None:
        fan, hits = reading.fan, to_map(reading.hits, pose)
        sensor = to_map(fan.origin[None], pose)[0]
        sensor[:2] = (sensor[:2] - self.origin) / CELL_M
        kept, hit_gain = _FUSION[layer]
        hit_cells, gains = tuple(self.cell(hits[:, :2]).T), np.zeros(self.known.shape, np.float32)
        gains[hit_cells], self._heights[layer][hit_cells] = hit_gain * reading.trust, hits[:, 2]
        if reading.walls is not None:
            self.walls[tuple((self.cell(to_map(reading.walls, pose))[:, None] + _AROUND).T)] = True
        arrays = self._occupancy[layer], self._evidence[layer], self._heights[layer], self.known, gains
        _integrate(*arrays, sensor, fan.first + pose.yaw, fan.step, fan.slopes, reading.clear_m, reading.blur, kept)

    def add_bump(self, place: ArrayLike) -> None:
        """Where the robot was held by something that no sensor saw."""
        self._bumps[self._disc(place, 0.08)] = 1

    def doubt(self) -> None:
        """Takes everything for unsure and unseen, so that it is all looked at again."""
        if self._evidence[Layer.DEPTH].any() or self._evidence[Layer.SCAN].any():
            # What the picture alone put beside the robot is out of its sight, and could never be cleared.
            self._occupancy[Layer.VISION] = 0
        self._evidence *= 0.02
        self._bumps[:] = 0
        self.looked[:] = False

    def sure_obstacles(self, pose: Pose) -> NDArray[np.bool_]:
        """Those that were seen lately and from near by, and all that are beside the robot."""
        sure = ((self._occupancy > _OCCUPIED) & (self._evidence > _SURE)).any(axis=0) | (self._bumps > _OCCUPIED)
        x, y = self._disc(pose[:2], _BESIDE_M)
        sure[x, y] |= (self._occupancy[:, x, y] > _OCCUPIED).any(axis=0)
        return sure

    def seen_floor(self) -> NDArray[np.bool_]:
        """Cells that have been in the camera's view. Others that are known may hold something low."""
        return (self._evidence[Layer.VISION] > 0) | (self._evidence[Layer.DEPTH] > 0)

    def obstacles(self) -> NDArray[np.bool_]:
        return (self._occupancy.max(axis=0) > _OCCUPIED) | (self._bumps > _OCCUPIED)

    def _disc(self, place: ArrayLike, radius_m: float) -> tuple[np.ndarray, np.ndarray]:
        reach = math.ceil(radius_m / CELL_M)
        cells = self.cell(place) + np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
        x, y = cells[np.linalg.norm(self.centre(cells) - np.asarray(place), axis=1) <= radius_m].T
        return x, y

    def _grow(self, widths: np.ndarray) -> None:
        self.origin = self.origin - widths[:, 0] * CELL_M
        self.known, self.looked, self.walls, self._bumps = (
            np.pad(each, widths) for each in (self.known, self.looked, self.walls, self._bumps)
        )
        self._occupancy, self._evidence, self._heights = (
            np.pad(each, [(0, 0), *widths]) for each in (self._occupancy, self._evidence, self._heights)
        )


@njit(cache=True, nogil=True)
def _integrate(
    occupancy: np.ndarray,
    evidence: np.ndarray,
    heights: np.ndarray,
    known: np.ndarray,
    hit_gains: np.ndarray,
    sensor: np.ndarray,
    first: float,
    step: float,
    slopes: np.ndarray,
    clear_m: np.ndarray,
    blur: float,
    kept: float,
) -> None:
    """A running mean, weighted by precision. A cell is cleared only if what was seen in it would be in view now."""
    reach, farthest_m = int(RANGE_M / CELL_M) + 2, clear_m.max()
    for x in range(int(sensor[0]) - reach, int(sensor[0]) + reach):
        for y in range(int(sensor[1]) - reach, int(sensor[1]) + reach):
            east, north = x + 0.5 - sensor[0], y + 0.5 - sensor[1]
            distance = CELL_M * math.sqrt(east * east + north * north) + 1e-6
            weight = 1 / (1 + (blur * distance**2 / _BEST_ERROR_M) ** 2)
            hit = hit_gains[x, y] > 0
            if hit:
                weight *= hit_gains[x, y]
            else:
                if distance > farthest_m:
                    continue
                bearing = int((math.atan2(north, east) - first) % math.tau / step)
                if bearing >= len(clear_m) or distance > clear_m[bearing] - CELL_M / 2:
                    continue
                known[x, y] = True
                if not slopes[bearing, 0] <= (heights[x, y] - sensor[2]) / distance <= slopes[bearing, 1]:
                    continue
            evidence[x, y] = kept * evidence[x, y] + weight
            occupancy[x, y] += (hit - occupancy[x, y]) * weight / evidence[x, y]


@njit(cache=True, nogil=True)
def clearance_of(obstacles: np.ndarray) -> np.ndarray:
    """Metres from each cell's centre to that of the nearest obstacle, up to MOST_CLEARANCE_M."""
    reach = int(MOST_CLEARANCE_M / CELL_M)
    offsets = np.arange(-reach, reach + 1) * CELL_M
    distances = np.hypot(offsets.reshape(-1, 1), offsets.reshape(1, -1)).astype(np.float32)
    clearance = np.full(obstacles.shape, MOST_CLEARANCE_M, np.float32)
    for x in range(reach, obstacles.shape[0] - reach):
        for y in range(reach, obstacles.shape[1] - reach):
            if obstacles[x, y]:
                for i in range(2 * reach + 1):
                    row, stamp = clearance[x - reach + i, y - reach : y + reach + 1], distances[i]
                    for j in range(2 * reach + 1):
                        row[j] = min(row[j], stamp[j])
    return clearance
