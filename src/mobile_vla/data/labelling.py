"""From a path to the language actions that follow it: steps of 25 cm and 15 degrees, merged up to three at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

import numpy as np

from mobile_vla.core.commands import Command
from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.motion import Pose, Twist, wrap_angle

STEP_M, STEP_RAD = 0.25, math.radians(15)
_MOST_MERGED = 3
STOPS = 3
_MOST_SIDEWAYS_M = 0.1
_WORTH_A_TURN = 0.75
"""Of a step. Over a half, so that a heading which wavers about the halfway mark does not turn to and fro."""
_HORIZON_S = 6.0
_TURN_HELD_S, _SPEED_HELD_S = 2 / 3, 1.0

_STEPS = Command("forward", STEP_M), Command("turn", STEP_RAD), Command("turn", -STEP_RAD)
COMMANDS = (
    *(Command(step.kind, step.amount * count) for step in _STEPS for count in range(1, _MOST_MERGED + 1)),
    Command("stop"),
)
"""All that a label can be."""
_LONGEST = Command("forward", STEP_M * _MOST_MERGED)


def next_commands(episode: Episode, number: int = 0) -> list[Command | None]:
    """What to say at each frame under one of its lessons, or None where there is nothing to imitate.

    A demonstration gives the first command along the rest of its path. An expert's or a teacher's label was not
    always driven, so it gives the command that is most like its twist, and a path only says how far straight on.
    """
    lesson, horizon = episode.teaching()[number], math.ceil(_HORIZON_S / episode.period_s)
    path, demonstrated = path_driven(episode), np.array_equal(lesson.actions, episode.actions)

    def along_path(frame: int) -> Command | None:
        imitated = lesson.valid[frame : frame + horizon]
        end = frame + (len(imitated) if imitated.all() else int(imitated.argmin()))
        for _, command in merged(steps_along(path[frame : end + 1])):
            return command
        return Command("stop") if lesson.arrived[end - 1] else None

    def command_at(frame: int) -> Command | None:
        if lesson.arrived[frame]:
            return Command("stop")
        driven = along_path(frame) if demonstrated else None
        if not episode.lessons:
            return driven
        like = _command_like(Twist(*lesson.actions[frame].tolist()))
        return driven if like and like.kind == "forward" and driven == _LONGEST else like

    return [command_at(frame) if valid else None for frame, valid in enumerate(lesson.valid)]


def _command_like(twist: Twist) -> Command | None:
    turns, steps = twist.angular_z * _TURN_HELD_S / STEP_RAD, round(twist.linear_x * _SPEED_HELD_S / STEP_M)
    if abs(turns) > _WORTH_A_TURN:
        return Command("turn", math.copysign(STEP_RAD, turns) * min(round(abs(turns)), _MOST_MERGED))
    return Command("forward", STEP_M * min(steps, _MOST_MERGED)) if steps > 0 else None


def commands_along(path: Sequence[Pose]) -> list[tuple[int, Command]]:
    """Each command with the index of the pose at which it starts. The last is the stop."""
    return [*merged(steps_along(path)), (len(path) - 1, Command("stop"))]


def dense_path(start: Pose, waypoints: Iterable[tuple[float, float]]) -> list[Pose]:
    """A pose after each whole step of a robot that heads for one waypoint after another, to within a step."""
    path = [start]
    for x, y in waypoints:
        while math.hypot(x - path[-1].x, y - path[-1].y) > STEP_M * _WORTH_A_TURN:
            bearing = path[-1].bearing_to(x, y)
            turning = abs(bearing) > _WORTH_A_TURN * STEP_RAD
            path.append(
                path[-1].advanced(Twist(0, 0, math.copysign(STEP_RAD, bearing)) if turning else Twist(STEP_M), 1)
            )
    return path


def path_driven(episode: Episode) -> list[Pose]:
    """The pose at each frame and after the last, as far as commands can tell it."""
    if episode.units != "si":
        raise DataError(
            f"{episode.name} is in joystick units, and commands need m/s. If it is in m/s, give --units si."
        )
    if abs(episode.actions[:, 1].cumsum()).max() * episode.period_s > _MOST_SIDEWAYS_M:
        raise DataError(f"{episode.name} moves sideways, and no command says that. Leave it out.")
    moves = (Twist(*action) for action in episode.actions.tolist())
    if episode.actions[:, 0].clip(max=0).sum() * episode.period_s < -STEP_M:
        raise DataError(f"{episode.name} reverses, and no command says that. Leave it out.")
    return list(accumulate(moves, lambda pose, move: pose.advanced(move, episode.period_s), initial=Pose()))


def rebalanced(moves: Iterable[tuple[int, Command]], end: int, arrives: bool) -> list[tuple[int, Command]]:
    """With the stop several times over. Once in a route is too seldom for a planner to learn it."""
    return [*moves, *[(end, Command("stop"))] * STOPS * arrives]


def merged(steps: Iterable[tuple[int, Command]]) -> Iterator[tuple[int, Command]]:
    for step, run in groupby(steps, key=lambda placed: placed[1]):
        starts = [start for start, _ in run]
        for first in range(0, len(starts), _MOST_MERGED):
            yield starts[first], Command(step.kind, step.amount * min(len(starts) - first, _MOST_MERGED))


def steps_along(path: Sequence[Pose]) -> Iterator[tuple[int, Command]]:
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
