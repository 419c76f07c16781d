"""What each sensor says of the floor around the robot, in one form: how far it is clear at each bearing."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mobile_vla.policies.navigator.perception.dense import Percept
from mobile_vla.policies.navigator.perception.optics import Optics

RANGE_M = 4.5
_BEARINGS, _SCAN_BEARINGS = 112, 180
_STEP_M = 0.025
_RANGES = np.arange(0.05, RANGE_M, _STEP_M)
_FLOOR, _FREE = 0.55, 0.38
"""The probabilities below which a pixel is no floor, and floor that has furniture over it."""
_SHORTEST_SHADOW = 3
"""In steps of range. Whatever stands on the floor hides more of it than a stain does."""
_GUESS_TRUST = 0.25
_OVERHANG_SHARE, _OVERHANG_WITHIN_M = 0.75, 1.2
"""Something near is an overhang if its estimated range is under this share of that of the floor's edge."""
_LOWEST_OBSTACLE_M, _DEEPEST_DIP_M, _HEADROOM_M = 0.03, 0.1, 0.06
_HEIGHT_NOISE = 0.012
"""Of a depth image, for each metre of range."""


@dataclass(frozen=True, eq=False)
class Fan:
    """Evenly spaced bearings from a sensor, and what it can see along each."""

    origin: NDArray[np.floating]
    """(3,) in the body frame."""
    first: float
    step: float
    slopes: NDArray[np.float64]
    """(bearings, 2): the lowest and the highest line of sight, as rise over range."""

    @property
    def bearings(self) -> NDArray[np.float64]:
        return self.first + self.step * (np.arange(len(self.slopes)) + 0.5)

    def bins(self, x: np.ndarray, y: np.ndarray) -> NDArray[np.int64]:
        """The nearest bearing to each of some offsets from the sensor."""
        return ((np.arctan2(y, x) - self.first) / self.step).astype(int).clip(0, len(self.slopes) - 1)

    def at(self, ranges: np.ndarray) -> NDArray[np.float64]:
        """(bearings, 2) points in the body frame."""
        return self.origin[:2] + ranges[:, None] * np.stack([np.cos(self.bearings), np.sin(self.bearings)], axis=1)


@dataclass(frozen=True, eq=False)
class Reading:
    fan: Fan
    clear_m: NDArray[np.float64]
    """(bearings,)"""
    hits: NDArray[np.floating]
    """(N, 3): obstacles, in the body frame."""
    blur: float
    """The error of a range r is about `blur * r ** 2`."""
    walls: NDArray[np.float64] | None = None
    """(M, 2): the feet of bare walls, where the sensor can tell them from furniture."""
    trust: NDArray[np.float64] | float = 1.0
    """(N,): less than 1 for a hit whose range is only a guess."""


_ALL_ROUND = Fan(np.zeros(3), -math.pi, math.tau / _SCAN_BEARINGS, np.tile([-np.inf, np.inf], (_SCAN_BEARINGS, 1)))


def read_scan(points: NDArray[np.float32]) -> Reading:
    """A bearing with no return says nothing, since glass and black cloth give none."""
    ranges = np.hypot(*points.T)
    bins = _ALL_ROUND.bins(*points.T)
    clear = np.full(_SCAN_BEARINGS, np.inf)
    np.minimum.at(clear, bins, ranges)
    hits = np.pad(points[ranges < RANGE_M], ((0, 0), (0, 1)))
    return Reading(_ALL_ROUND, np.where(np.isinf(clear), 0, clear.clip(max=RANGE_M)), hits, 0.004)


@dataclass(frozen=True, eq=False)
class _FloorView:
    fan: Fan
    pixels: NDArray[np.float32]
    """(2, bearings, ranges): the row and the column of the percept's planes that show each point of the floor."""
    visible: NDArray[np.bool_]


@lru_cache(16)
def _floor_view(optics: Optics) -> _FloorView:
    camera, (rows, columns, _) = optics.camera, optics.rays.shape
    half = min(float(np.abs(np.arctan2(optics.rays[..., 1], optics.rays[..., 0])).max()), 1.4)
    step = 2 * half / _BEARINGS
    bearings = step * (np.arange(_BEARINGS) + 0.5) - half
    directions = np.stack([np.cos(bearings), np.sin(bearings), np.zeros(_BEARINGS)], axis=1)[:, None]

    def seen(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, depth = camera.project(points, optics.aspect)
        return places, (depth > 0) & ((places > 0.01) & (places < 0.99)).all(axis=2)

    places, visible = seen(camera.position * (1, 1, 0) + directions * _RANGES[:, None])
    rises = np.tan(np.linspace(-1.5, 1.5, 300))
    in_view = seen(camera.position + directions + rises[:, None] * (0, 0, 1))[1]
    slopes = np.stack([np.where(in_view, rises, np.inf).min(axis=1), np.where(in_view, rises, -np.inf).max(axis=1)], 1)
    pixels = np.stack([places[..., 1] * rows - 0.5, places[..., 0] * columns - 0.5]).astype(np.float32)
    return _FloorView(Fan(camera.position, -half, step, slopes), np.where(visible, pixels, 0), visible)


@dataclass(frozen=True, eq=False)
class FloorEdge:
    """Where the free floor ends, at each bearing."""

    fan: Fan
    ranges: NDArray[np.float64]
    hit: NDArray[np.bool_]
    """Whether an obstacle ends it, and not the limit of sight."""
    footless: NDArray[np.bool_]
    """The picture's bottom edge already shows the obstacle. Its foot is out of sight, and only depth places it."""
    pixels: NDArray[np.int64]
    """(2, bearings): the row and the column just beyond the edge."""


def floor_edge(percept: Percept) -> FloorEdge:
    view, each = _floor_view(percept.optics), np.arange(_BEARINGS)
    margins = np.minimum(percept.floor - _FLOOR, percept.free - _FREE)
    blocked = ndimage.map_coordinates(margins, view.pixels, order=1, mode="nearest") < 0
    ended = view.visible & ndimage.minimum_filter1d(blocked, _SHORTEST_SHADOW, axis=1, origin=-(_SHORTEST_SHADOW // 2))
    hit, first = ended.any(axis=1), ended.argmax(axis=1)
    ranges = np.where(hit, _RANGES[first], np.where(view.visible, _RANGES, 0).max(axis=1))
    limits = np.array(percept.free.shape)[:, None] - 1
    above = np.clip(np.rint(view.pixels[:, each, first]).astype(int) - [[2], [0]], 0, limits)
    footless = hit & (first == view.visible.argmax(axis=1))
    estimated = percept.depth[tuple(above)] * np.hypot(*percept.optics.rays[tuple(above)][:, :2].T)
    return FloorEdge(view.fan, np.where(footless, np.minimum(ranges, estimated), ranges), hit, footless, above)


def read_floor(
    percept: Percept, body_height_m: float, scan: Reading | None = None, depth: NDArray[np.float32] | None = None
) -> Reading:
    """From the picture alone. A scan or a depth image overrides it, but for what that sensor can miss."""
    edge, optics = floor_edge(percept), percept.optics
    fan, ranges, hit, pixels = edge.fan, edge.ranges, edge.hit.copy(), edge.pixels
    blur = 0.008 + 0.8 / (optics.camera.height_m * optics.focal * optics.aspect * len(percept.free))
    wall = (percept.objectness + percept.floor)[tuple(pixels)] < 0.5
    walls, guessed = fan.at(ranges)[wall & hit], edge.footless
    if scan is not None:
        x, y = fan.at(ranges).T
        bins = scan.fan.bins(x, y)[:, None] + np.arange(-1, 2)
        gaps = np.abs(scan.clear_m.take(bins, mode="wrap") - np.hypot(x, y)[:, None]).min(axis=1)
        hit &= gaps > np.where(wall, 0.3, 0.06) + 1.5 * blur * ranges**2
    if depth is not None:
        hit &= ndimage.maximum_filter(depth, 5)[tuple(pixels)] == 0
    if depth is None:
        overhangs = _overhangs(percept, fan, body_height_m)
        overhung = overhangs < np.minimum(_OVERHANG_SHARE * ranges, ranges - 0.15)
        guessed, hit, ranges = guessed | overhung, hit | overhung, np.where(overhung, overhangs, ranges)
    # Far away, neighbouring pixels of the floor lie many cells apart, and a thin line of hits would have gaps.
    hits = np.concatenate([fan.at(ranges + beyond)[hit] for beyond in (0.01, 0.05)])
    trust = np.tile(np.where(guessed[hit], _GUESS_TRUST, 1.0), 2)
    return Reading(fan, ranges, np.pad(hits, ((0, 0), (0, 1))), blur, walls, trust)


def _overhangs(percept: Percept, fan: Fan, body_height_m: float) -> NDArray[np.float64]:
    """At each bearing, the estimated range of the nearest furniture at the body's height, or infinity."""
    solid = ndimage.minimum_filter(percept.objectness, 3) > 0.8
    x, y, z = (percept.optics.rays[solid] * percept.depth[solid, None]).T
    ranges, heights = np.hypot(x, y), z + fan.origin[2]
    kept = (ranges < _OVERHANG_WITHIN_M) & (heights > 0.1) & (heights < body_height_m)
    nearest = np.full(_BEARINGS, np.inf)
    np.minimum.at(nearest, fan.bins(x[kept], y[kept]), ranges[kept])
    return nearest


def read_depth(depth: NDArray[np.float32], optics: Optics, body_height_m: float) -> Reading:
    """`depth` is rectified, and of the size of the rays. The edge of a drop is an obstacle too."""
    fan = _floor_view(optics).fan
    offsets = (optics.rays * depth[..., None])[depth > 0].astype(np.float64)
    points = offsets + fan.origin
    points[:, 2] -= _floor_height(points)
    ranges, heights = np.hypot(offsets[:, 0], offsets[:, 1]), points[:, 2]
    drop = heights < -_DEEPEST_DIP_M - 3 * _HEIGHT_NOISE * ranges
    # The line of sight into a drop crosses the level of the floor just beyond its edge.
    nearer = np.where(drop, fan.origin[2] / (fan.origin[2] - np.minimum(heights, 0)), 1)
    low = heights < body_height_m + _HEADROOM_M
    obstacle = low & (drop | (heights > _LOWEST_OBSTACLE_M + _HEIGHT_NOISE * ranges)) & (ranges * nearer < RANGE_M)
    bins = fan.bins(offsets[:, 0], offsets[:, 1])
    seen_m, obstacle_m = np.zeros(_BEARINGS), np.full(_BEARINGS, RANGE_M)
    np.maximum.at(seen_m, bins[low], ranges[low])
    np.minimum.at(obstacle_m, bins[obstacle], (ranges * nearer)[obstacle])
    hits = np.c_[fan.origin[:2] + offsets[:, :2] * nearer[:, None], np.maximum(heights, 0)][obstacle]
    # A cell keeps the height of its last hit, and is cleared when that is in view, as the camera's own level always is.
    hits = hits[np.argsort(-np.abs(hits[:, 2] - fan.origin[2]))]
    return Reading(fan, np.minimum(seen_m, obstacle_m), hits, 0.01)


def _floor_height(points: np.ndarray) -> np.ndarray:
    """Under each point, by a plane that is fitted to the floor, since a body sways and a tilt is never exact."""
    basis = np.c_[points[:, :2], np.ones(len(points))]
    sample, heights, plane = basis[::7], points[::7, 2], np.zeros(3)
    ranges = np.hypot(sample[:, 0], sample[:, 1])
    for tolerance in (0.08, 0.04, 0.02, 0.01):
        floor = (np.abs(heights - sample @ plane) < tolerance * (0.4 + ranges)) & (ranges < 3.5)
        if floor.sum() < 60:
            break
        plane = np.linalg.solve(
            sample[floor].T @ sample[floor] + np.diag([0.3, 2, 20]), sample[floor].T @ heights[floor]
        )
    return basis @ plane
