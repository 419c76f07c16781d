"""What lies between the gait's network and the robot, in training and in use alike: senses in, joint targets out.

A clock lifts the legs in turn, and the network does the rest. In the second half of each stride the network is
shown the robot's mirror image, and its answer is mirrored back, so it has half as much to learn and cannot limp.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mobile_vla.locomotion.description import Floats, LeggedRobot
from mobile_vla.locomotion.physics import Motion

_ACTION_SCALE = 0.25
_MOST_ACTION = 5.0
_PRESS = 0.35
"""While a leg is lifted, its partner bears twice the weight, and is straightened by this share of the lift."""
_STILL = 0.02
"""A command below this on every axis means to stand."""
_STRIDE_FADE = 0.15
_HISTORY = (0, 2, 5)
"""The steps ago that the network is shown."""
_AROUND_A_FOOT = np.array([*((ahead, 0.0) for ahead in np.linspace(-0.14, 0.26, 10)), (0.04, 0.08), (0.04, -0.08)])
_VECTOR, _SPIN, _COMMAND = np.array([1, -1, 1]), np.array([-1, 1, -1]), np.array([1, -1, -1])
"""The signs that a mirror gives."""


@dataclass(frozen=True)
class Senses:
    """What a real robot's gyroscope, attitude filter and joint encoders give."""

    spin: Floats
    up: Floats
    angles: Floats
    speeds: Floats

    @staticmethod
    def of(motion: Motion, rng: Generator) -> "Senses":
        """As noisy as real ones."""
        values = motion.spin, motion.up, motion.angles, motion.speeds
        noises = 0.1, 0.03, 0.01, 0.7
        return Senses(*(each + rng.uniform(-n, n, each.shape) for each, n in zip(values, noises, strict=True)))


def ground_points(robot: LeggedRobot) -> Floats:
    """(legs * points, 2): where, ahead and to the left of the trunk, a seeing gait reads the height of the ground."""
    return np.concatenate([leg.stance + _AROUND_A_FOOT * (1, np.sign(leg.stance[1])) for leg in robot.legs])


class Spine:
    def __init__(self, robot: LeggedRobot, count: int) -> None:
        self._robot, self._rest, joints = robot, robot.rest, robot.joints
        self._lift = np.array([joint.lift for joint in joints]).reshape(len(robot.legs), -1)
        self._joint_signs = np.array([-1 if joint.sideways else 1 for joint in joints])
        self._swings_first = np.array([leg.swings_first for leg in robot.legs])
        self._tick = np.zeros(count, int)
        self.striding = np.zeros(count)
        """From 0 while it stands to 1 while it walks."""
        self.actions = np.zeros((count, len(joints)))
        self._history = np.zeros((max(_HISTORY) + 1, 2, count, 6 + 3 * len(joints)), np.float32)
        self._newest, self._fresh = 0, np.ones(count, bool)

    def restart(self, robot: int) -> None:
        self._tick[robot] = self.striding[robot] = self.actions[robot] = 0
        self._fresh[robot] = True

    def swing(self) -> Floats:
        """(robots, legs): how far up its swing the clock has each foot, from 0 to 1."""
        rise = self.striding * np.sin(2 * np.pi * (self._tick + 0.5) / self._robot.stride_steps)
        return np.maximum(rise[:, None] * np.where(self._swings_first, 1, -1), 0)

    def observe(self, senses: Senses, commands: Floats, ground: Floats | None) -> Floats:
        """Once for each step. `ground` is its height above the trunk at `ground_points`, or None for a blind gait."""
        joints = senses.angles - self._rest, senses.speeds / 15, self.actions / 2
        spin, tilt = senses.spin / 2, 2 * (senses.up - (0, 0, 1))
        self._newest = (self._newest + 1) % len(self._history)
        self._history[self._newest, 0] = np.hstack([spin, tilt, *joints])
        self._history[self._newest, 1] = np.hstack([spin * _SPIN, tilt * _VECTOR, *map(self._mirror_joints, joints)])
        self._history[:, :, self._fresh] = self._history[self._newest][:, self._fresh]
        self._fresh[:] = False
        side, everyone = self._mirrored[:, 0].astype(int), np.arange(len(commands))
        past = [self._history[self._newest - ago, side, everyone] for ago in _HISTORY]
        phase = 2 * np.pi * (self._tick % (self._robot.stride_steps // 2)) / self._robot.stride_steps
        clock = self.striding[:, None] * np.stack([np.sin(phase), np.cos(phase), np.ones_like(phase)], axis=1)
        command = self.shown_vector(2 * commands, _COMMAND)
        unseen = np.zeros((len(commands), len(self._robot.legs) * len(_AROUND_A_FOOT)))
        return np.hstack([*past, clock, command, unseen if ground is None else self.shown_ground(ground)])

    def shown_vector(self, vectors: Floats, signs: Floats = _VECTOR) -> Floats:
        return np.where(self._mirrored, vectors * signs, vectors)

    def shown_by_leg(self, values: Floats) -> Floats:
        """(robots, legs * n) values that a mirror moves to the other side and leaves as they are."""
        return np.where(self._mirrored, self._swap_sides(values), values)

    def shown_ground(self, ground: Floats) -> Floats:
        return self.shown_by_leg(np.clip(10 * (ground + self._robot.height), -3, 3))

    def act(self, outputs: Floats, commands: Floats) -> Floats:
        """The joint targets for the network's answer to the last observation. The clock then moves on."""
        outputs = np.clip(outputs, -_MOST_ACTION, _MOST_ACTION)
        self.actions = np.where(self._mirrored, self._mirror_joints(outputs), outputs)
        swing = self.swing()
        lifts = swing - _PRESS * self._swap_sides(swing)
        targets = self._rest + (lifts[..., None] * self._lift).reshape(outputs.shape)
        walking = np.abs(commands).max(axis=1) > _STILL
        self.striding = np.clip(self.striding + np.where(walking, _STRIDE_FADE, -_STRIDE_FADE / 3), 0, 1)
        self._tick = (self._tick + (self.striding > 0)) % self._robot.stride_steps
        return targets + _ACTION_SCALE * self.actions

    @property
    def _mirrored(self) -> np.ndarray:
        return self._tick[:, None] >= self._robot.stride_steps // 2

    def _swap_sides(self, values: Floats) -> Floats:
        return values.reshape(len(values), len(self._robot.legs) // 2, 2, -1)[:, :, ::-1].reshape(values.shape)

    def _mirror_joints(self, values: Floats) -> Floats:
        return self._swap_sides(values) * self._joint_signs
