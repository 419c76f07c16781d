"""From a path to the language actions that follow it: steps of 25 cm and 15 degrees, merged up to three at a time."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from mobile_vla.core.commands import Command
from mobile_vla.core.motion import Pose, wrap_angle

STEP_M, STEP_RAD = 0.25, math.radians(15)
_MOST_MERGED = 3
_WORTH_A_TURN = 0.75
"""Of a step. Over a half, so that a heading which wavers about the halfway mark does not turn to and fro."""


def commands_along(path: Sequence[Pose]) -> list[tuple[int, Command]]:
    """Each command with the index of the pose at which it starts. The last is the stop."""
    merged = []
    for step, run in groupby(_steps(path), key=lambda placed: placed[1]):
        starts = [start for start, _ in run]
        for first in range(0, len(starts), _MOST_MERGED):
            merged.append((starts[first], Command(step.kind, step.amount * min(len(starts) - first, _MOST_MERGED))))
    return [*merged, (len(path) - 1, Command("stop"))]


def _steps(path: Sequence[Pose]) -> Iterator[tuple[int, Command]]:
    """What rounding leaves over is carried on, so the steps never stray from the path by more than one of them."""
    ahead = turned = 0.0
    start = 0
    for index, (before, after) in enumerate(pairwise(path), 1):
        ahead += before.twist_to(after, 1.0).linear_x
        turned += wrap_angle(after.yaw - before.yaw)
        last = index == len(path) - 1
        worth_turning = (0.5 if last else _WORTH_A_TURN) * STEP_RAD + 1e-9
        # Most of a step is finished before a turn, or it would be driven in the new direction.
        while ahead > (0.5 if last or abs(turned) > worth_turning else 1 - 1e-6) * STEP_M:
            yield start, Command("forward", STEP_M)
            ahead, start = ahead - STEP_M, index
        while abs(turned) > worth_turning:
            yield start, Command("turn", math.copysign(STEP_RAD, turned))
            turned, start = turned - math.copysign(STEP_RAD, turned), index
