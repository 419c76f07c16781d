"""Whether a run reached its goal, and if not, why."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from mobile_vla.core.motion import Pose
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.fidelity import evenly_spaced, ndtw
from mobile_vla.sim.hardware import BASE_RADIUS
from mobile_vla.sim.paths import DistanceField
from mobile_vla.sim.scenes.arrival import Arrival
from mobile_vla.sim.scenes.names import is_goal
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.wandering import FOLLOWING_RADIUS, FOLLOWING_SHARE, WANDER_S, Wander
from mobile_vla.sim.world import SUCCESS_RADIUS, Goal, Room, Thing

Success = Literal["arrived", "kept up", "rightly gave up"]
Failure = Literal[
    "collision", "wrong side", "wrong object", "stopped short", "gave up", "out of time", "fell behind", "false arrival"
]
Ending = Success | Failure


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    travelled_m: float
    duration_s: float
    distance_m: float | None = None
    """From where it ended to the target's footprint: walkable, or straight if that wanders. This and the rest are None
    where there is no target."""
    shortest_m: float | None = None
    """Walkable, from the start to the nearest place that counts as arriving. A wandering target has none."""
    came_near: bool | None = None
    """Whether it was ever within the radius of success."""
    ndtw: float | None = None
    """Against the shortest way."""

    def __str__(self) -> str:
        where = (
            "the target is not there"
            if self.distance_m is None
            else f"{math.ceil(100 * self.distance_m) / 100:.2f} m from the target"
        )
        return f"Verdict: {self.ending}, {where}."

    @property
    def success(self) -> bool:
        return self.ending in get_args(Success)

    @property
    def spl(self) -> float | None:
        """Success weighted by path length."""
        if self.shortest_m is None:
            return None
        return self.shortest_m / max(self.shortest_m, self.travelled_m) if self.success else 0.0


def first_wrong_crossing(room: Room, goal: Goal, path: Sequence[Pose]) -> int:
    """The first pose that has drawn level with the barrier on the forbidden side, or else the path's length."""
    if room.barrier is None or goal.side is None:
        return len(path)
    along, left = room.barrier.footprint.local(*np.array(path).T[:2])
    wrong = np.flatnonzero(np.diff(along > 0) & ((left[1:] > 0) != (goal.side == "left")))
    return int(wrong[0]) + 1 if len(wrong) else len(path)


def passed_on_wrong_side(room: Room, goal: Goal, path: Sequence[Pose]) -> bool:
    return first_wrong_crossing(room, goal, path) < len(path)


def judge(
    base: SimulatedBase, said_done: bool, gave_up: bool = False, goal: Goal | None = None, unable: bool = False
) -> Outcome:
    """Scores a finished run against `goal`, or else the world's true goal, whatever the policy was told.

    `unable` is for a policy that refused the sentence, or got stuck. That is giving up, but never rightly.
    """
    goal = goal or base.world.goal
    if goal.target is None:
        claim: Ending = "rightly gave up" if gave_up else "false arrival" if said_done else "out of time"
        claim = "gave up" if unable else claim
        return Outcome("collision" if base.touched else claim, base.travelled_m(), base.now())
    if isinstance(base.room, MeshRoom):
        return _judge_search(base, base.room, goal, said_done, gave_up or unable)
    if base.world.wander and goal.target == 0:
        return _judge_following(base, base.world.wander)
    return _judge_arrival(base, goal, base.room.things[goal.target], said_done, gave_up or unable)


def _judge_following(base: SimulatedBase, wander: Wander) -> Outcome:
    """Over the whole of the target's way. A robot that has stopped stays where it is."""
    times, (moments, poses) = np.arange(0, WANDER_S, 0.1), zip(*base.moments, strict=True)
    robot = np.interp(times, moments, [complex(pose.x, pose.y) for pose in poses])
    relative = robot - wander.at(times) + wander.places[0]
    gaps = base.world.room.things[0].footprint.distance(relative.real, relative.imag)
    kept_up: Ending = "kept up" if (gaps <= FOLLOWING_RADIUS).mean() >= FOLLOWING_SHARE else "fell behind"
    way = [(place.real, place.imag) for place in wander.places.tolist()]
    return Outcome(
        ending="collision" if base.touched or gaps.min() < BASE_RADIUS else kept_up,
        distance_m=float(gaps[-1]),
        travelled_m=base.travelled_m(),
        duration_s=base.now(),
        came_near=bool(gaps.min() <= SUCCESS_RADIUS),
        ndtw=ndtw(evenly_spaced(base.path), evenly_spaced(way), SUCCESS_RADIUS),
    )


def _judge_search(base: SimulatedBase, room: MeshRoom, goal: Goal, said_done: bool, gave_up: bool) -> Outcome:
    """Anything of the goal's name will do, if no wall is in between."""
    contents, start, (x, y, _) = room.contents, base.world.start, base.pose
    arrival = contents.arrival(goal.named.kind or "")
    ending: Ending
    if base.touched:
        ending = "collision"
    elif gave_up:
        ending = "gave up"
    elif not said_done:
        ending = "out of time"
    elif np.isfinite(arrival.gap(x, y)):
        ending = "arrived"
    else:
        others = Arrival(contents.occupancy, list(filter(is_goal, contents.scene.objects)))
        at_another = np.isfinite(others.gap(x, y)) and arrival.distance(x, y) > 1.5 * SUCCESS_RADIUS
        ending = "wrong object" if at_another else "stopped short"
    shortest_m = arrival.field.distance(start.x, start.y)
    return Outcome(
        ending=ending,
        distance_m=arrival.distance(x, y),
        shortest_m=shortest_m if math.isfinite(shortest_m) else None,
        travelled_m=base.travelled_m(),
        duration_s=base.now(),
        came_near=bool(np.isfinite(arrival.gap(*np.array(base.path).T[:2])).any()),
        ndtw=ndtw(evenly_spaced(base.path), evenly_spaced(arrival.field.path(start.x, start.y, 0)), SUCCESS_RADIUS),
    )


def _judge_arrival(base: SimulatedBase, goal: Goal, target: Thing, said_done: bool, gave_up: bool) -> Outcome:
    world, (x, y, _) = base.world, base.pose
    field = DistanceField(world.room, target)
    distance_m = field.distance(x, y)
    permitted = DistanceField(world.room, target, goal.side) if goal.side else field
    ending: Ending
    if base.touched:
        ending = "collision"
    elif passed_on_wrong_side(world.room, goal, base.path):
        ending = "wrong side"
    elif gave_up:
        ending = "gave up"
    elif not said_done:
        ending = "out of time"
    elif distance_m <= SUCCESS_RADIUS:
        ending = "arrived"
    else:
        nearest = min(world.room.things, key=lambda thing: float(thing.footprint.distance(x, y)))
        at_another = nearest is not target and nearest.footprint.distance(x, y) <= SUCCESS_RADIUS
        ending = "wrong object" if at_another else "stopped short"
    shortest, points = permitted.path(world.start.x, world.start.y, SUCCESS_RADIUS), np.array(base.path)[::-1, :2]
    within_reach = points[target.footprint.distance(*points.T) <= SUCCESS_RADIUS]
    return Outcome(
        ending=ending,
        distance_m=distance_m,
        shortest_m=permitted.distance(world.start.x, world.start.y) - SUCCESS_RADIUS,
        travelled_m=base.travelled_m(),
        duration_s=base.now(),
        came_near=any(field.distance(*point) <= SUCCESS_RADIUS for point in within_reach.tolist()),
        ndtw=ndtw(evenly_spaced(base.path), evenly_spaced(shortest), SUCCESS_RADIUS),
    )
