"""The cheapest way from the robot to every cell that its body can reach, by Dijkstra's algorithm."""

import heapq
import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from mobile_vla.core.body import Body
from mobile_vla.core.motion import Pose
from mobile_vla.policies.navigator.mapping.grid import CELL_M, MOST_CLEARANCE_M, Grid, clearance_of

MARGIN_M, SQUEEZE_M = 0.05, 0.02
"""The gap between the body and the centre of an obstacle's cell: the usual least, and that of the only way left."""
_SQUEEZE_COST, _UNSEEN_COST = 30.0, 0.7
_COMFORT_M, _DOUBT_M = 0.22, 0.13
WIDEST_SIDE_M = MOST_CLEARANCE_M - 2 * MARGIN_M
_ESCAPE_CELLS = 7
"""Within this reach, a robot that finds itself too near something may still drive away from it."""


class Routes:
    """Costs are metres, multiplied for passing near obstacles."""

    def __init__(self, grid: Grid, pose: Pose, body: Body, expected: Pose | None = None) -> None:
        """`expected` is where the robot will be when its next command takes effect."""
        self.pose, self.body = pose, body
        self.expected = expected or pose
        self.grid, self.obstacles = grid, grid.obstacles()
        sure = grid.sure_obstacles(pose)
        # An obstacle seen from afar or long ago may be out of place, and must not close a doorway unchecked.
        unsure_clearance = clearance_of(self.obstacles & ~sure)
        sure_clearance = clearance_of(sure)
        self.clearance: NDArray[np.float32] = np.minimum(sure_clearance, unsure_clearance)
        optimistic = np.minimum(sure_clearance, unsure_clearance + _DOUBT_M)
        comfortable_m = min(max(body.side_m + _COMFORT_M, body.radius_m + 0.1), MOST_CLEARANCE_M)
        self.opaque = sure | (self.obstacles & grid.walls)
        """Sight may pass the other obstacles: distant furniture often has a way round it that does not show."""
        x, y = grid.cell(pose[:2])
        self.seen = grid.seen_floor()
        self.costs, self._previous = _dijkstra(
            optimistic, self.clearance, grid.known, self.seen, x, y, body.side_m + MARGIN_M, comfortable_m
        )
        self.cells = np.argwhere(np.isfinite(self.costs) & (self.clearance >= body.side_m + MARGIN_M))
        """(N, 2): those in which the robot may stop."""

    def reaches(self, place: Pose) -> bool:
        return bool(np.isfinite(self.costs[tuple(self.grid.cell(place[:2]))]))

    def path_to(self, cell: ArrayLike) -> NDArray[np.float64]:
        """(N, 2) points, from the robot's cell on."""
        flat = [int(np.ravel_multi_index(tuple(np.asarray(cell)), self.costs.shape))]
        while (previous := self._previous[flat[-1]]) >= 0:
            flat.append(int(previous))
        return self.grid.centre(np.stack(np.unravel_index(flat[::-1], self.costs.shape), axis=1))

    def clearance_at(self, points: np.ndarray) -> np.ndarray:
        """Metres from each of (..., 2) points to the nearest obstacle."""
        places = np.moveaxis((points - self.grid.origin) / CELL_M - 0.5, -1, 0)
        return ndimage.map_coordinates(self.clearance, places, order=1)


@njit(cache=True, nogil=True)
def _dijkstra(
    optimistic: np.ndarray,
    clearance: np.ndarray,
    known: np.ndarray,
    seen: np.ndarray,
    start_x: int,
    start_y: int,
    least_m: float,
    comfortable_m: float,
) -> tuple[np.ndarray, np.ndarray]:
    columns = known.shape[1]
    costs, previous = np.full(known.shape, np.inf), np.full(known.size, -1, np.int32)
    costs[start_x, start_y] = 0.0
    heap = [(0.0, start_x * columns + start_y)]
    while heap:
        cost, cell = heapq.heappop(heap)
        x, y = divmod(cell, columns)
        if cost > costs[x, y]:
            continue
        escaping = max(abs(x - start_x), abs(y - start_y)) <= _ESCAPE_CELLS
        for i in range(x - 1, x + 2):
            for j in range(y - 1, y + 2):
                room = optimistic[i, j]
                if not known[i, j] or (
                    room < least_m - MARGIN_M + SQUEEZE_M and not (escaping and room >= optimistic[x, y])
                ):
                    continue
                factor = 1 + 5 * (max(comfortable_m - clearance[i, j], 0.0) / (comfortable_m - least_m + 0.01)) ** 2
                factor += _SQUEEZE_COST * (room < least_m) + _UNSEEN_COST * (not seen[i, j])
                reached = cost + factor * CELL_M * (math.sqrt(2) if i != x and j != y else 1.0)
                if reached < costs[i, j]:
                    costs[i, j], previous[i * columns + j] = reached, cell
                    heapq.heappush(heap, (reached, i * columns + j))
    return costs, previous
