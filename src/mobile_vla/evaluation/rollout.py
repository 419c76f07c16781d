"""One closed-loop episode, of a policy or of one of its controls."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mobile_vla.control.loop import ControlLoop, Step
from mobile_vla.control.profiles import RobotProfile
from mobile_vla.control.safety import Limits
from mobile_vla.core.errors import InputError, UnreadableInstruction
from mobile_vla.core.images import Image
from mobile_vla.core.motion import STOP, Pose
from mobile_vla.core.policy import Context, Decision, Policy, PolicySpec, Session
from mobile_vla.locomotion.bases import base_named
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.expert import Expert
from mobile_vla.sim.hardware import MAX_SPEED
from mobile_vla.sim.judge import Outcome, judge
from mobile_vla.sim.trial import Trial
from mobile_vla.sim.world import World

Condition = Literal["policy", "expert", "blank_image", "wrong_instruction", "last_clause"]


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
    try:
        session = driver.start(instruction)
    except UnreadableInstruction:
        refusal = Decision(STOP, driver.spec.control_period_s, gave_up=True)
        return Rollout(
            trial.base.world, judge(trial.base, False, unable=True), (trial.base.pose,) * 2, (refusal,), (0.0,)
        )
    if profile:
        return _through_control_loop(driver, instruction, trial.base, profile, time_limit_s)
    # No picture is drawn for those who would not look at it.
    unseeing, stand_in = isinstance(driver, Expert | _Blindfolded), np.zeros((*world.camera.image_size, 3), np.uint8)
    poses, decisions, times = [trial.base.pose], [], []
    while trial.outcome is None:
        times.append(trial.base.now())
        decisions.append(session.step(stand_in if unseeing else trial.base.observe().rgb, trial.context()))
        trial.carry_out(decisions[-1])
        poses.append(trial.base.pose)
    return Rollout(trial.base.world, trial.outcome, tuple(poses), tuple(decisions), tuple(times))


def _through_control_loop(
    policy: Policy, instruction: str, base: SimulatedBase, profile: RobotProfile, time_limit_s: float
) -> Rollout:
    """As a real robot is driven: within the profile's limits, and with more time in step with a lower speed."""
    limits = Limits(time_s=time_limit_s * max(MAX_SPEED / profile.max_speed, 1), distance_m=MAX_SPEED * time_limit_s)
    poses, decisions, times = [], [], []

    def keep(step: Step) -> None:
        poses.append(base.pose)
        decisions.append(step.decision)
        times.append(base.now())

    end = ControlLoop(base, policy, profile, limits, notify=lambda _: None).run(instruction, keep, lambda: base.touched)
    if end.ending == "fault":
        raise InputError(end.detail)
    base.wait(base.stopping_s)
    outcome = judge(base, end.ending == "arrived", end.ending == "gave up", unable=end.ending == "stuck")
    return Rollout(base.world, outcome, (*poses, base.pose), tuple(decisions), tuple(times))
