"""From a walk's steps to routes, as a robot would drive them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.stats import entropy

from mobile_vla.core.motion import STOP, Pose
from mobile_vla.sim.hardware import CONTROL_PERIOD_S, MAX_SPEED, MAX_YAW_RATE
from mobile_vla.video.steps import Step

STILL, ASKEW, SHORT = "the camera stood still", "it moved more than 60 degrees from where it looked", "too short"
_SMOOTHED_STEPS = 7
_STILL_M, _STILL_RAD = 0.004, math.radians(0.15)
_ASKEW_M, _ASKEW_SPANS = 0.18, (7, 31)
"""Less than this, over either number of steps, has no direction to speak of."""
_ARM_M = 0.4
"""Whoever turns on the spot swings the camera sideways, at up to this radius."""
_LEAST_M, _LEAST_RAD = 0.25, math.radians(25)
"""A stretch that neither gets so far nor turns so much is a hand that sways."""
_SHORTEST_S, _LONGEST_S = 2.0, 20.0
_SHORTEST_PART_S = 4.0


@dataclass(frozen=True)
class Dropped:
    first: int
    last: int
    """Frames of the footage."""
    reason: str


@dataclass(frozen=True)
class Route:
    frames: tuple[int, ...]
    """For each control period, the nearest frame of the footage."""
    poses: tuple[Pose, ...]

    def twists(self, sideways: bool, arrives: bool = True) -> np.ndarray:
        """The last is the stop, or else goes on as the one before it."""
        moves = [start.twist_to(end, CONTROL_PERIOD_S) for start, end in pairwise(self.poses)]
        twists = np.array([*moves, STOP if arrives else moves[-1]])
        # What is clipped is the sway of a stride: stretches that go backwards or sideways were dropped.
        return (
            twists.clip((0, -MAX_SPEED * sideways, -MAX_YAW_RATE), (MAX_SPEED, MAX_SPEED * sideways, MAX_YAW_RATE))
            + 0.0
        )


def path_of(steps: Sequence[Step]) -> list[Pose]:
    """A pose for each frame. Across a step that is not known, it stays where it was."""
    return list(accumulate(steps, lambda pose, step: pose.advanced(step.move, 1.0), initial=Pose()))


def cut_routes(steps: Sequence[Step], sideways: bool = False) -> tuple[list[Route], list[Dropped]]:
    """A person's pace means nothing to a robot, so each route is timed as a base at its full speed would drive it."""
    moves, path = np.array([step.move for step in steps]), path_of(steps)
    smooth = uniform_filter1d(moves, _SMOOTHED_STEPS, axis=0)
    lengths = np.hypot(*smooth[:, :2].T)
    askew = _askew(moves, _ASKEW_SPANS[0], sideways)
    askew |= _askew(moves, _ASKEW_SPANS[1], sideways) & (_ASKEW_SPANS[0] * lengths < _ASKEW_M)
    moving = (lengths > _STILL_M) | (np.abs(smooth[:, 2]) > _STILL_RAD)
    seconds = moving * np.maximum(np.hypot(*moves[:, :2].T) / MAX_SPEED, np.abs(moves[:, 2]) / MAX_YAW_RATE)
    kinds = np.where(np.abs(smooth[:, 2]) / MAX_YAW_RATE > 0.5 * lengths / MAX_SPEED, np.sign(smooth[:, 2]), 0)
    spent = seconds[:, None] * (kinds[:, None] == (-1, 0, 1))

    routes, dropped = [], []
    faults = [step.fault or (ASKEW if aside else None) for step, aside in zip(steps, askew, strict=True)]
    for fault, group in groupby(range(len(steps)), key=faults.__getitem__):
        first, *rest = group
        last = first + len(rest) + 1
        ahead, aside, turned = np.ptp(np.vstack([STOP, moves[first:last].cumsum(axis=0)]), axis=0)
        still = max(ahead, aside * sideways) < _LEAST_M and turned < _LEAST_RAD
        if fault or still or seconds[first:last].sum() < _SHORTEST_S:
            dropped.append(Dropped(first, last, fault or (STILL if still else SHORT)))
        else:
            routes += [_retimed(path, seconds, *part) for part in _split(spent, first, last)]
    return routes, dropped


def _askew(moves: np.ndarray, span: int, sideways: bool) -> np.ndarray:
    ahead, aside, turned = span * uniform_filter1d(moves, span, axis=0).T
    length = np.hypot(ahead, np.maximum(np.abs(aside) - _ARM_M * np.abs(turned), 0))
    return (length > _ASKEW_M) & (ahead < length * (-0.1 if sideways else 0.5))


def _split(spent: np.ndarray, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Cuts a long stretch where that leaves the least entropy in its two parts' shares of left, ahead and right."""
    parts = [(first, last)]
    while parts:
        first, last = parts.pop()
        before = spent[first:last].cumsum(axis=0)
        after = (before[-1] - before).clip(min=0)
        allowed = np.minimum(before.sum(axis=1), after.sum(axis=1)) >= _SHORTEST_PART_S
        if before[-1].sum() <= _LONGEST_S or not allowed.any():
            yield first, last
            continue
        disorder = sum(side.sum(axis=1) * entropy(side + 1e-9, axis=1) for side in (before, after))
        # Where the motion never changes, the middle is as good as anywhere.
        lopsided = np.abs(before.sum(axis=1) - after.sum(axis=1))
        cut = first + 1 + int(np.where(allowed, disorder + 1e-3 * lopsided, np.inf).argmin())
        parts += [(cut, last), (first, cut)]


def _retimed(path: Sequence[Pose], seconds: np.ndarray, first: int, last: int) -> Route:
    clock = np.append(0, seconds[first:last].cumsum())
    ticks = np.linspace(0, clock[-1], math.ceil(clock[-1] / CONTROL_PERIOD_S - 1e-6) + 1)
    places = np.interp(ticks, clock, np.arange(first, last + 1))
    poses = []
    for place in places:
        frame = min(int(place), last - 1)
        poses.append(path[frame].advanced(path[frame].twist_to(path[frame + 1], 1.0), float(place - frame)))
    return Route(tuple(places.round().astype(int).tolist()), tuple(poses))
