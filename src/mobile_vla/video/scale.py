"""Metres. One camera cannot measure them, so they come from its height above the floor, or from the walker's speed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import distance_transform_edt, label, median_filter

from mobile_vla.core.motion import Twist
from mobile_vla.video.bundle import Bundle
from mobile_vla.video.reconstruction import angles, unit
from mobile_vla.video.steps import Step, find_up, level_moves

_LINKING_PARALLAX, _LINKING_POINTS = np.radians(0.7), 6
_LINK_REACH = 4
_DEPTH_PARALLAX = np.radians(2.5)
_NO_PARALLAX = np.radians(0.12)
_DRIFT = 0.06
"""Tracks slip by up to this share of a turn, which looks like parallax."""
_SPOT_STEPS = 9
"""A turn is on the spot if most of so many steps show no parallax."""
_AMPLE_PARALLAX = 0.15
"""Radians. A point that swings farther is known no better."""
_LAYER = 0.05
"""Points within this share of one depth below the camera are one level surface."""
_FLOOR_POINTS = 20
_SPELL_FRAMES = 4
_UNDER_COST, _DRIFT_COST = 0.8, 14.0


@dataclass(frozen=True)
class Scale:
    source: Literal["camera height", "walking speed"]
    value: float

    def __str__(self) -> str:
        return f"{self.source} {self.value:g} {'m' if self.source == 'camera height' else 'm/s'}"


def metric_steps(bundle: Bundle, scale: Scale, times: np.ndarray) -> list[Step]:
    """Each stretch whose depths hang together gets a scale of its own, since a turn on the spot forgets the last."""
    up = find_up(bundle.rotations, bundle.centres)
    moves, parallax = level_moves(bundle.rotations, bundle.centres, up), _Parallax(bundle)
    stretches, count = label(parallax.linked[:-1] | parallax.linked[1:])
    if count:
        away, (nearest,) = distance_transform_edt(stretches == 0, return_indices=True)
        stretches = np.where(away <= _LINK_REACH, stretches[nearest], 0)
    metres = np.full(len(moves), np.nan)
    on_the_spot = median_filter(parallax.of_step - _DRIFT * np.abs(moves[:, 2]), _SPOT_STEPS) < _NO_PARALLAX
    for stretch in (stretches == number for number in range(1, count + 1)):
        if scale.source == "camera height":
            metres[stretch] = scale.value / _floor_depths(bundle, up, parallax.widest, np.flatnonzero(stretch))
        elif not on_the_spot[stretch].all():  # Or the noise of a turn would be scaled up to a walk.
            speeds = np.hypot(*moves[stretch, :2].T) / np.diff(times)[stretch]
            metres[stretch] = scale.value / np.median(speeds[speeds >= 0.3 * np.percentile(speeds, 90)])
    metres[np.isnan(metres) & on_the_spot] = 0
    lacking = "no floor in view to give the scale" if scale.source == "camera height" else "no depth in view"
    return [
        Step(fault=lacking) if np.isnan(each) else Step(Twist(float(x * each), float(y * each), float(yaw)))
        for each, (x, y, yaw) in zip(metres, moves, strict=True)
    ]


class _Parallax:
    """How far the direction of each point swings, which only moving the camera can cause."""

    def __init__(self, bundle: Bundle) -> None:
        order, frames = np.lexsort((bundle.seen_frame, bundle.seen_point)), len(bundle.centres)
        points, seen_in = bundle.seen_point[order], bundle.seen_frame[order]
        anchors = bundle.anchors[points]
        places = bundle.directions(anchors, bundle.first_pixels[points]) / bundle.nearness[points, None]
        # From the adjusted points, so that the noise of tracking does not pass for parallax.
        now, earlier = (places + bundle.centres[anchors] - bundle.centres[each] for each in (seen_in, seen_in - 1))
        since, until = angles(places, now), angles(now, now[np.searchsorted(points, points, side="right") - 1])
        self.widest = np.zeros(len(bundle.anchors))
        np.maximum.at(self.widest, points, since)
        both_ways = np.minimum(since, until) > _LINKING_PARALLAX
        self.linked = np.bincount(seen_in, both_ways, frames) >= _LINKING_POINTS
        """For each frame, whether the scale before it and after it are one."""
        swings = np.bincount(seen_in, angles(earlier, now), frames) / np.maximum(np.bincount(seen_in, None, frames), 1)
        self.of_step = swings[1:]


def _floor_depths(bundle: Bundle, up: np.ndarray, parallax: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """How far the floor lies below the camera at each of `frames`, in the bundle's units, which drift as it grows.

    The floor is a level that holds many points and has few below it. Table tops hold many too, and may be all that
    is in view, so the level is followed through time, by Viterbi's algorithm, and pays for every change.
    """
    points = np.flatnonzero((parallax > _DEPTH_PARALLAX) & np.isin(bundle.anchors, frames))
    directions = bundle.directions(bundle.anchors[points], bundle.first_pixels[points])
    slopes = -unit(directions) @ up
    steep = slopes > 0.12
    if steep.sum() < _FLOOR_POINTS:
        return np.full(len(frames), np.nan)
    depths = np.log(-directions[steep] @ up / bundle.nearness[points[steep]])
    levels = np.arange(depths.min(), depths.max() + _LAYER, _LAYER / 4)
    spells = np.unique(bundle.anchors[points[steep]] // _SPELL_FRAMES)
    within = (bundle.anchors[points[steep]] // _SPELL_FRAMES == spells[:, None]).astype(float)
    on = within @ np.exp(-(((depths[:, None] - levels) / _LAYER) ** 2))
    scores = np.log1p(on) - _UNDER_COST * np.log1p(within @ (depths[:, None] > levels + 3 * _LAYER))
    change = _DRIFT_COST * np.abs(levels[:, None] - levels)
    for spell in range(1, len(scores)):
        scores[spell] += (scores[spell - 1] - change).max(axis=1)
    chosen = [int(scores[-1].argmax())]
    for earlier in scores[-2::-1]:
        chosen.insert(0, int((earlier - change[chosen[0]]).argmax()))
    # Noise puts half of the floor's own points below it, which has pushed the path down. So it is centred on them.
    path, nearby = levels[chosen], np.exp(-(((spells[:, None] - spells) / 4) ** 2)) @ within
    # A point's depth below the camera is surer the more steeply it is seen, and the farther it has swung.
    precision = (slopes * np.minimum(parallax[points] / _AMPLE_PARALLAX, 1))[steep] ** 2
    for _ in range(6):
        misses = depths - path @ within
        weights = np.exp(-((misses / (1.5 * _LAYER)) ** 2))
        path = path + nearby @ (precision * weights * misses) / (nearby @ (precision * weights) + 1e-11)
    support = within @ weights
    if support.sum() < _FLOOR_POINTS:
        return np.full(len(frames), np.nan)
    sure = support >= min(3, support.max())
    return np.exp(np.interp(frames, (spells[sure] + 1) * _SPELL_FRAMES, path[sure]))
