"""One closed-loop episode, of a policy or of one of its controls."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import RobotProfile
from mobile_vla.control.safety import Limits
from mobile_vla.core.errors import InputError, UnreadableInstruction
from mobile_vla.core.images import Image
from mobile_vla.core.motion import STOP, Pose
from mobile_vla.core.policy import Context, Decision, Policy, PolicySpec, Session
from mobile_vla.core.robot import Observation
from mobile_vla.evaluation.causes import Cause, cause_of
from mobile_vla.locomotion.bases import base_named
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.expert import Expert
from mobile_vla.sim.hardware import MAX_SPEED
from mobile_vla.sim.judge import Outcome, judge
from mobile_vla.sim.trial import Trial
from mobile_vla.sim.world import World

Condition = Literal["policy", "expert", "blank_image", "wrong_instruction", "last_clause"]

_MOST_PICTURED = 100


def controls_for(world: World) -> tuple[Condition, ...]:
    usual: tuple[Condition, ...] = ("expert", "blank_image", "wrong_instruction")
    return (*usual, "last_clause") if world.goal.last_clause else usual


@dataclass(frozen=True)
class Rollout:
    world: World
    outcome: Outcome
    poses: tuple[Pose, ...]
    """Where each decision was made, and then where the robot ended. Replays are rendered from these."""
    decisions: tuple[Decision, ...]
    times_s: tuple[float, ...]
    """When each was made."""
    cause: Cause | None = None
    """Of a failure in a scene of meshes."""
    pictured: tuple[int, ...] = (0,)
    """The decisions that still have their heatmaps and map: evenly spaced ones, and the last."""

    @property
    def group(self) -> str:
        """What reports sort it by."""
        return self.cause or self.outcome.ending

    def without_pictures(self) -> "Rollout":
        """Only the last decision keeps them."""
        decisions = (*map(_bare, self.decisions[:-1]), *self.decisions[-1:])
        return replace(self, decisions=decisions, pictured=self.pictured[-1:])


def _bare(decision: Decision) -> Decision:
    return replace(decision, grounding=None, floor=None, map=None)


class Recorder:
    """Makes a `Rollout` of the decisions on a base. However long the run, few of them keep their pictures."""

    def __init__(self, base: SimulatedBase) -> None:
        self._base, self._stride = base, 1
        self._poses: list[Pose] = []
        self._decisions: list[Decision] = []
        self._times_s: list[float] = []

    def add(self, decision: Decision) -> None:
        """Call it before the decision is carried out."""
        decisions = self._decisions
        if (len(decisions) - 1) % self._stride:
            decisions[-1] = _bare(decisions[-1])
        if len(decisions) >= _MOST_PICTURED * self._stride:
            dropped = slice(self._stride, None, 2 * self._stride)
            decisions[dropped] = map(_bare, decisions[dropped])
            self._stride *= 2
        decisions.append(decision)
        self._poses.append(self._base.pose)
        self._times_s.append(self._base.now())

    def finish(self, outcome: Outcome) -> Rollout:
        world, poses, count = self._base.world, (*self._poses, self._base.pose), len(self._decisions)
        cause = cause_of(world, outcome, poses, self._decisions, self._times_s)
        pictured = (*range(0, count - 1, self._stride), count - 1) if count else ()
        return Rollout(world, outcome, poses, tuple(self._decisions), tuple(self._times_s), cause, pictured)


@dataclass(frozen=True)
class _Blindfolded:
    """A policy, or one of its sessions, that is shown black."""

    policy: Policy
    session: Session | None = None

    @property
    def spec(self) -> PolicySpec:
        return self.policy.spec

    def start(self, instruction: str) -> "_Blindfolded":
        return _Blindfolded(self.policy, self.policy.start(instruction))

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        assert self.session
        return self.session.step(np.zeros_like(rgb), context)


def roll_out(
    policy: Policy | None,
    world: World,
    robot: str,
    time_limit_s: float,
    condition: Condition = "policy",
    profile: RobotProfile | None = None,
) -> Rollout:
    """Whatever the policy is shown or told, it is scored against the world's true goal. None is the expert."""
    trial = Trial(base_named(robot)(world), time_limit_s)
    driver = Expert(trial.base) if policy is None or condition == "expert" else policy
    instruction = (world.wrong_goal if condition == "wrong_instruction" else world.goal).instruction
    if condition == "last_clause" and world.goal.last_clause:
        instruction = world.goal.last_clause
    if condition == "blank_image":
        driver = _Blindfolded(driver)
    recorder = Recorder(trial.base)
    try:
        session = driver.start(instruction)
    except UnreadableInstruction:
        recorder.add(Decision(STOP, driver.spec.control_period_s, gave_up=True))
        return recorder.finish(judge(trial.base, False, unable=True))
    if profile:
        return _through_control_loop(driver, instruction, trial.base, profile, time_limit_s)
    # No picture is drawn for those who would not look at it.
    unseeing = isinstance(driver, Expert) or (isinstance(driver, _Blindfolded) and world.sensors != "depth")
    black = np.zeros((*world.camera.image_size, 3), np.uint8)
    while trial.outcome is None:
        seen = Observation(black, trial.base.now(), scan=trial.base.scan()) if unseeing else trial.base.observe()
        decision = session.step(seen.rgb, trial.context(seen))
        recorder.add(decision)
        trial.carry_out(decision)
    return recorder.finish(trial.outcome)


def _through_control_loop(
    policy: Policy, instruction: str, base: SimulatedBase, profile: RobotProfile, time_limit_s: float
) -> Rollout:
    """As a real robot is driven: within the profile's limits, and with more time in step with a lower speed."""
    limits = Limits(time_s=time_limit_s * max(MAX_SPEED / profile.max_speed, 1), distance_m=MAX_SPEED * time_limit_s)
    recorder, loop = Recorder(base), ControlLoop(base, policy, profile, limits, notify=lambda _: None)
    end = loop.run(instruction, lambda step: recorder.add(step.decision), lambda: base.touched)
    if end.ending == "fault":
        raise InputError(end.detail)
    base.wait(base.stopping_s)
    outcome = judge(base, end.ending == "arrived", end.ending == "gave up", unable=end.ending == "stuck")
    return recorder.finish(outcome)
