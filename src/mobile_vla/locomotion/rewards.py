"""What a gait is rewarded for. Each term is a rate, for each robot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobile_vla.locomotion.description import Floats, LeggedRobot
from mobile_vla.locomotion.physics import Contacts, Motion

BY_A_FOOT = np.array([-0.09, -0.06, -0.03, 0.035])
"""Distances ahead of it. The shin leans back over the first ones."""
_SWING_HEIGHT = 0.05
_LEDGE_M = (0.03, 0.07)
"""From a rise that any slope has, to a whole step."""


@dataclass(frozen=True)
class Stride:
    """What one control step did."""

    robot: LeggedRobot
    commands: Floats
    motion: Motion
    contacts: Contacts
    swing: Floats
    striding: Floats
    action_change: Floats
    targets: Floats
    height: Floats
    """Of the trunk, above the mean of the ground around its feet."""
    clearance: Floats
    """(robots, legs): of each foot, above the highest ground that it is about to cross."""
    relief: Floats
    """(robots, legs, 4): how far the ground at each of `BY_A_FOOT` rises above that under the foot."""
    fell: NDArray[np.bool_]

    @property
    def speed_error(self) -> Floats:
        return np.hypot(*(self.commands[:, :2] - self.motion.velocity[:, :2]).T)

    @property
    def yaw_error(self) -> Floats:
        return np.abs(self.commands[:, 2] - self.motion.spin[:, 2])

    @property
    def planted(self) -> NDArray[np.bool_]:
        return np.abs(self.contacts.foot_force[..., 2]) > 2

    @property
    def stumbled(self) -> NDArray[np.bool_]:
        """Whether a foot in mid-swing has kicked something."""
        force = self.contacts.foot_force
        sideways = np.hypot(force[..., 0], force[..., 1])
        return ((self.swing > 0.3) & (sideways > 5 + 2 * np.abs(force[..., 2]))).any(axis=1)


def _squares(values: Floats) -> Floats:
    return np.einsum("ni,ni->n", values, values)


def _closeness(error: Floats, scale: float) -> Floats:
    """A wide peak that early learning can find, and a sharp one that pays for the last centimetres a second."""
    return (np.exp(-((error / scale) ** 2)) + np.exp(-2 * error / scale)) / 2


def speed_tracking(stride: Stride) -> Floats:
    return _closeness(stride.speed_error, 0.3)


def yaw_tracking(stride: Stride) -> Floats:
    return _closeness(stride.yaw_error, 0.45)


def bouncing(stride: Stride) -> Floats:
    return stride.motion.velocity[:, 2] ** 2


def rocking(stride: Stride) -> Floats:
    return _squares(stride.motion.spin[:, :2])


def tilt(stride: Stride) -> Floats:
    return _squares(stride.motion.up[:, :2])


def crouching(stride: Stride) -> Floats:
    return (stride.height - stride.robot.height) ** 2


def effort(stride: Stride) -> Floats:
    robot, motion = stride.robot, stride.motion
    return _squares(robot.stiffness * (stride.targets - motion.angles) - robot.damping * motion.speeds)


def jerkiness(stride: Stride) -> Floats:
    return _squares(stride.action_change)


def splaying(stride: Stride) -> Floats:
    sideways = [joint.sideways for joint in stride.robot.joints]
    return _squares((stride.motion.angles - stride.robot.rest)[:, sideways])


def sliding(stride: Stride) -> Floats:
    return (stride.planted * (stride.contacts.foot_velocity[..., :2] ** 2).sum(axis=2)).sum(axis=1)


def missing_the_beat(stride: Stride) -> Floats:
    """Feet that are down when the clock has them up, or up when it has the other pair up or the robot standing."""
    bearing = np.maximum(stride.swing.max(axis=1), 1 - stride.striding)[:, None] * (stride.swing == 0)
    return np.where(stride.planted, stride.swing, bearing).mean(axis=1)


def scuffing(stride: Stride) -> Floats:
    return (stride.swing * np.maximum(_SWING_HEIGHT * stride.swing - stride.clearance, 0)).sum(axis=1)


def treading_on_edges(stride: Stride) -> Floats:
    """A foot just below a ledge scrapes its shin, and one on the brink slips. Collisions alone teach that slowly."""
    rises = np.where(BY_A_FOOT < -0.05, stride.relief, np.abs(stride.relief))
    ledges = np.clip((rises - _LEDGE_M[0]) / (_LEDGE_M[1] - _LEDGE_M[0]), 0, 1)
    return np.einsum("nl,nlp->n", stride.swing < 0.4, ledges) / len(BY_A_FOOT)


def stumbling(stride: Stride) -> Floats:
    return stride.stumbled.astype(float)


def colliding(stride: Stride) -> Floats:
    return stride.contacts.collided.astype(float)


def falling(stride: Stride) -> Floats:
    return stride.fell.astype(float)


REWARDS: dict[Callable[[Stride], Floats], float] = {
    speed_tracking: 3.0,
    yaw_tracking: 2.0,
    bouncing: -1.0,
    rocking: -0.05,
    tilt: -2.5,
    crouching: -30.0,
    effort: -2e-4,
    jerkiness: -0.03,
    splaying: -1.0,
    sliding: -0.15,
    missing_the_beat: -1.0,
    scuffing: -6.0,
    treading_on_edges: -4.0,
    stumbling: -2.0,
    colliding: -20.0,
    falling: -100.0,
}
HAZARDS = (treading_on_edges, colliding)
"""These weigh more once it walks well. At first that would only teach it to stand."""
