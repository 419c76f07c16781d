"""One closed-loop episode, of a policy or of one of its controls."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose
from mobile_vla.core.policy import Decision, Policy
from mobile_vla.sim.expert import Expert
from mobile_vla.sim.judge import Outcome
from mobile_vla.sim.trial import Trial
from mobile_vla.sim.world import World

Condition = Literal["policy", "expert", "blank_image", "wrong_instruction"]
CONTROLS: tuple[Condition, ...] = ("expert", "blank_image", "wrong_instruction")


@dataclass(frozen=True)
class Rollout:
    world: World
    outcome: Outcome
    poses: tuple[Pose, ...]
    """Where each decision was made, and then where the robot ended. Replays are rendered from these."""
    decisions: tuple[Decision, ...]


def roll_out(
    policy: Policy | None, world: World, robot: str, time_limit_s: float, condition: Condition = "policy"
) -> Rollout:
    """Whatever the policy is shown or told, it is scored against the world's true goal. None is the expert."""
    trial = Trial(world, robot, time_limit_s)
    driver = Expert(trial.base) if policy is None or condition == "expert" else policy
    session = driver.start((world.wrong_goal if condition == "wrong_instruction" else world.goal).instruction)
    blank: Image = np.zeros((*world.camera.image_size, 3), np.uint8)
    unseeing = condition == "blank_image" or isinstance(driver, Expert)
    poses, decisions = [trial.base.pose], []
    while trial.outcome is None:
        decisions.append(session.step(blank if unseeing else trial.base.observe().rgb, trial.context()))
        trial.carry_out(decisions[-1])
        poses.append(trial.base.pose)
    return Rollout(world, trial.outcome, tuple(poses), tuple(decisions))
