"""The expert. It knows the room, but heads only for what the camera has shown, so a policy can imitate it."""

import math

import numpy as np

from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.episode import FIRST_THING
from mobile_vla.core.errors import choose
from mobile_vla.core.images import Image
from mobile_vla.core.motion import STOP, Pose, Twist, wrap_angle
from mobile_vla.core.policy import Context, Decision, PolicySpec, Session
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.hardware import CONTROL_PERIOD_S, MAX_SPEED, MAX_YAW_RATE
from mobile_vla.sim.paths import DistanceField
from mobile_vla.sim.scenes.expert import MeshExpertSession
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.world import Goal

_STOP_WITHIN_M = 0.65
_SLOW_WITHIN_M = 1.1
_COMFORT_M = 0.75
_LOOK_AHEAD_M = 0.8
_INSIDE_M = 0.35
_MEMORY_STEPS = 8
_CELLS_TO_NOTICE = 2
_SEARCH_TURNS = 2
_BEHIND_M, _CATCHING_UP = 0.85, 0.8
"""How far it stays from a thing that it follows, and its m/s for each metre beyond that."""


class Expert:
    """A `Policy` bound to one simulated base. It takes the instructions of that world's goals."""

    def __init__(self, base: SimulatedBase) -> None:
        self._base = base
        self.spec = PolicySpec(
            units="si",
            control_period_s=CONTROL_PERIOD_S,
            action_space=ContinuousSpace(limits=(MAX_SPEED, 0.0, MAX_YAW_RATE)),
            image_size=base.world.camera.image_size,
        )

    def start(self, instruction: str) -> Session:
        world = self._base.world
        goals = {goal.instruction: goal for goal in world.goals}
        if clause := world.goal.last_clause:
            # With no way given, it means the one that is nearest.
            x, y, _ = world.start
            alike = (index for index, thing in enumerate(world.room.things) if thing.traits == world.goal.named)
            nearest = min(alike, key=lambda index: DistanceField(world.room, world.room.things[index]).distance(x, y))
            goals[clause] = Goal(nearest, clause, world.goal.named)
        goal = choose("instruction", instruction, goals)
        if isinstance(world.room, MeshRoom) and goal.target is not None:
            return MeshExpertSession(self._base, world.room, goal.named.kind or "")
        return expert_session(self._base, goal)


def expert_session(base: SimulatedBase, goal: Goal) -> "ExpertSession":
    if goal.target is None:
        return ExpertSession(base, goal)
    return (_Following if base.world.wander else _Arriving)(base, goal, goal.target)


class ExpertSession:
    """Labels each state that the base reaches, whoever drove it there. On its own it only searches, and gives up."""

    def __init__(self, base: SimulatedBase, goal: Goal) -> None:
        self._base, self._goal = base, goal
        self._unseen_steps = math.inf
        self._search_centre = self._last = base.pose
        self._turned = self._turned_in_all = 0.0

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        return self.decide()

    def decide(self) -> Decision:
        pose = self._base.pose
        self._look(pose)
        return self._decide(pose, remembered=self._unseen_steps <= _MEMORY_STEPS)

    def _decide(self, pose: Pose, remembered: bool) -> Decision:
        if abs(self._turned_in_all) > _SEARCH_TURNS * math.tau:
            return Decision(STOP, CONTROL_PERIOD_S, gave_up=True)
        return Decision(self._search(pose), CONTROL_PERIOD_S)

    def _look(self, pose: Pose) -> None:
        target, turn = self._goal.target, wrap_angle(pose.yaw - self._last.yaw)
        seen = target is not None and np.count_nonzero(self._base.mask() == FIRST_THING + target) >= _CELLS_TO_NOTICE
        self._unseen_steps = 0 if seen else self._unseen_steps + 1
        self._turned, self._turned_in_all, self._last = self._turned + turn, self._turned_in_all + turn, pose
        if seen or math.dist(pose[:2], self._search_centre[:2]) > 1.0:
            self._search_centre, self._turned = pose, 0.0

    def _search(self, pose: Pose) -> Twist:
        """Turn on the spot. After a whole turn in vain, move a metre into open floor and turn again."""
        if abs(self._turned) > math.tau:
            ahead = np.linspace(0.3, 1.0, 5)
            x, y = pose.x + ahead * math.cos(pose.yaw), pose.y + ahead * math.sin(pose.yaw)
            if self._base.room.clearance(x, y).min() > 0.45:
                return Twist(MAX_SPEED, 0.0, 0.0)
        # After passing a barrier on the left, the way that it hid lies to the right.
        return Twist(0.0, 0.0, -MAX_YAW_RATE if self._goal.side == "left" else MAX_YAW_RATE)


class _Arriving(ExpertSession):
    def __init__(self, base: SimulatedBase, goal: Goal, target: int) -> None:
        super().__init__(base, goal)
        self._target = base.room.things[target]
        self._field = DistanceField(base.room, self._target, goal.side, _COMFORT_M)

    def _decide(self, pose: Pose, remembered: bool) -> Decision:
        spot = self._target.footprint
        distance = spot.distance(pose.x, pose.y)
        on_the_way = self._is_on_the_way(pose)
        if remembered and distance <= _STOP_WITHIN_M and (self._goal.area is None or not on_the_way):
            bearing = pose.bearing_to(spot.x, spot.y)
            if abs(bearing) < 0.7:
                return Decision(STOP, CONTROL_PERIOD_S, done=True)
            twist = Twist(0.0, 0.0, math.copysign(MAX_YAW_RATE, bearing))
        elif remembered or on_the_way:
            bearing = pose.bearing_to(*self._field.waypoint(pose.x, pose.y, _LOOK_AHEAD_M))
            twist = _steer(bearing, MAX_SPEED * (0.6 if distance <= _SLOW_WITHIN_M else 1.0))
        else:
            twist = self._search(pose)
        return Decision(twist, CONTROL_PERIOD_S)

    def _is_on_the_way(self, pose: Pose) -> bool:
        """Whether the instruction still says where to go, so that the target need not have been seen."""
        if area := self._goal.area:
            return bool((np.abs(area.local(pose.x, pose.y)) > np.subtract((area.half_x, area.half_y), _INSIDE_M)).any())
        barrier = self._base.room.barrier
        return bool(self._goal.side and barrier and not barrier.is_behind(pose.x, pose.y))


class _Following(ExpertSession):
    def __init__(self, base: SimulatedBase, goal: Goal, target: int) -> None:
        super().__init__(base, goal)
        self._target = target

    def _decide(self, pose: Pose, remembered: bool) -> Decision:
        if not remembered:
            return Decision(self._search(pose), CONTROL_PERIOD_S)
        room, target = self._base.room, self._base.room.things[self._target]
        aim = target.footprint.x, target.footprint.y
        # The way must be found afresh at every step, so it is not sought where the next metre is clear.
        ahead = np.linspace(0, 1 / max(math.dist(pose[:2], aim), 1), 6)[:, None] * np.subtract(aim, pose[:2]) + pose[:2]
        if room.clearance(ahead[:, 0], ahead[:, 1], ignoring=target).min() < _COMFORT_M:
            aim = DistanceField(room, target, None, _COMFORT_M).waypoint(pose.x, pose.y, _LOOK_AHEAD_M)
        speed = _CATCHING_UP * (float(target.footprint.distance(pose.x, pose.y)) - _BEHIND_M)
        return Decision(_steer(pose.bearing_to(*aim), min(max(speed, 0.0), MAX_SPEED)), CONTROL_PERIOD_S)


def _steer(bearing: float, top_speed: float) -> Twist:
    speed = top_speed * min(max(1.4 - abs(bearing) / 0.6, 0.0), 1.0)
    return Twist(speed, 0.0, min(max(1.5 * bearing, -MAX_YAW_RATE), MAX_YAW_RATE))
