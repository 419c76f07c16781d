"""Why an episode in a scene of meshes failed, from the truth and from the candidates on the policy's map."""

import cmath
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from mobile_vla.core.map_view import Candidate
from mobile_vla.core.motion import Pose
from mobile_vla.core.policy import Decision
from mobile_vla.sim.judge import Outcome
from mobile_vla.sim.scenes.arrival import Arrival
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.world import World

Cause = Literal["not seen", "misnamed", "misplaced", "stuck", "hit"]

_ON_THE_GOAL_M = 0.75
_NEARLY_THERE_M = 1.5
_STUCK_S, _STUCK_M = 30.0, 0.75
_PLAIN_VIEW_M = 3.5
_PLAIN_VIEW_STEPS = 5


def true_candidates(decision: Decision, pose: Pose) -> list[Candidate]:
    """In the scene's frame. Each keeps its place relative to the robot, which was really at `pose`."""
    if (view := decision.map) is None:
        return []
    return [Candidate(*_moved(x.x, x.y, view.pose, pose), x.probability, x.state) for x in view.candidates]


def true_path(decision: Decision, pose: Pose) -> list[tuple[float, float]]:
    """The same, for the path that it planned."""
    return [_moved(x, y, decision.map.pose, pose) for x, y in decision.map.path] if decision.map else []


def _moved(x: float, y: float, believed: Pose, true: Pose) -> tuple[float, float]:
    offset = complex(x - believed.x, y - believed.y) * cmath.exp(1j * (true.yaw - believed.yaw))
    return true.x + offset.real, true.y + offset.imag


def cause_of(
    world: World, outcome: Outcome, poses: Sequence[Pose], decisions: Sequence[Decision], times_s: Sequence[float]
) -> Cause | None:
    """None for a success, among simple shapes, and where it only ran out of time to say that a thing is absent."""
    if outcome.success or not isinstance(world.room, MeshRoom):
        return None
    if outcome.ending == "collision":
        return "hit"
    if outcome.ending == "false arrival":
        return "misnamed"
    recent = [pose for pose, time_s in zip(poses, times_s, strict=False) if time_s >= outcome.duration_s - _STUCK_S]
    stood = outcome.duration_s >= _STUCK_S and all(math.dist(pose[:2], poses[-1][:2]) < _STUCK_M for pose in recent)
    if world.goal.target is None:
        return "stuck" if stood else None
    arrival = world.room.contents.arrival(world.goal.named.kind or "")

    def on_goal(candidate: Candidate) -> bool:
        return arrival.straight_gap(candidate.x, candidate.y) <= _ON_THE_GOAL_M

    last = true_candidates(decisions[-1], poses[len(decisions) - 1]) if decisions else []
    confirmed = [each for each in last if each.state == "confirmed"]
    if outcome.ending in ("wrong object", "stopped short"):
        chosen = min(confirmed, key=lambda each: math.dist((each.x, each.y), poses[-1][:2]), default=None)
        near = arrival.gap(*poses[-1][:2], _NEARLY_THERE_M) <= _NEARLY_THERE_M
        return "misplaced" if near or (chosen and on_goal(chosen)) else "misnamed"
    if stood or any(map(on_goal, confirmed)):
        return "stuck"
    rejected = any(on_goal(each) for each in last if each.state == "rejected")
    return "misnamed" if rejected or _steps_in_view(world, arrival, poses) >= _PLAIN_VIEW_STEPS else "not seen"


def _steps_in_view(world: World, arrival: Arrival, poses: Sequence[Pose]) -> int:
    """With the goal near, within the lens, and behind no wall."""
    x, y, _ = np.array(poses).T
    near = (pose for pose, gap in zip(poses, arrival.gap(x, y, _PLAIN_VIEW_M), strict=True) if math.isfinite(gap))
    half_fov = world.camera.horizontal_fov / 2
    return sum(abs(pose.bearing_to(*arrival.nearest_point(pose.x, pose.y))) < half_fov for pose in near)
