"""Whether a run reached its goal, and if not, why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mobile_vla.core.motion import Pose
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.fidelity import evenly_spaced, ndtw
from mobile_vla.sim.paths import DistanceField
from mobile_vla.sim.world import Goal, Room

SUCCESS_RADIUS = 1.0

Ending = Literal["arrived", "collision", "wrong side", "wrong object", "stopped short", "gave up", "out of time"]


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    distance_m: float
    """Walkable, from where it ended to the target's footprint."""
    shortest_m: float
    """Walkable, from the start to the nearest place that counts as arriving."""
    travelled_m: float
    duration_s: float
    came_near: bool
    """Whether it was ever within the radius of success."""
    ndtw: float
    """Against the shortest way."""

    def __str__(self) -> str:
        return f"Verdict: {self.ending}, {self.distance_m:.2f} m from the target."

    @property
    def success(self) -> bool:
        return self.ending == "arrived"

    @property
    def spl(self) -> float:
        """Success weighted by path length."""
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


def judge(base: SimulatedBase, said_done: bool, gave_up: bool = False, goal: Goal | None = None) -> Outcome:
    """Scores a finished run against `goal`, or else the world's true goal, whatever the policy was told."""
    world, (x, y, _) = base.world, base.pose
    goal = goal or world.goal
    target = world.room.things[goal.target]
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
