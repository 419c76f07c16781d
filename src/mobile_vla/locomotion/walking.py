"""The walking task for a batch of robots: commands, pushes and ground. Training and `gait eval` both step it."""

import numpy as np
from numpy.random import Generator

from mobile_vla.locomotion.description import Floats
from mobile_vla.locomotion.physics import CONTROL_STEP_S, SUBSTEPS, Physics
from mobile_vla.locomotion.rewards import BY_A_FOOT, Stride
from mobile_vla.locomotion.rig import Rig
from mobile_vla.locomotion.spine import Senses, Spine, ground_points
from mobile_vla.sim.hardware import MAX_SPEED, MAX_YAW_RATE

PUSH_SPEED = 0.5
"""Each push would change the robot's speed by this much, if its feet were free."""
_PUSH_STEPS = 5
_PUSH_EVERY_S = 5.0
_MODELS = 48
_FALLEN_TILT = 1.0
_FALLEN_HEIGHT = 0.4
"""As a share of the walking height."""


def draw_command(rng: Generator, forward_and_yaw_only: bool) -> tuple[float, float, float]:
    """Like our policies' commands: mostly ahead or in arcs, some turns on the spot, and some stands."""
    speed, yaw = MAX_SPEED * min(rng.uniform(0.1, 1.4), 1), MAX_YAW_RATE * np.clip(rng.uniform(-1.2, 1.2), -1, 1)
    kinds = [(speed, 0, yaw / 4), (speed, 0, yaw), (0, 0, yaw), (0, 0, 0), (*rng.uniform(-0.35, 0.35, 2), yaw / 2)]
    shares = np.array([0.45, 0.28, 0.15, 0.07, 0.0 if forward_and_yaw_only else 0.15])
    return kinds[rng.choice(len(kinds), p=shares / shares.sum())]


class Walking:
    def __init__(self, rig: Rig, count: int, rng: Generator, varied: bool = True) -> None:
        """With `varied`, robots differ in floor, payload, motors and delay. Otherwise their motors lag a whole step."""
        self.robot, self._rng = rig.robot, rng
        models = [rig.varied(rng) for _ in range(min(count, _MODELS))] if varied else [rig.model]
        delays = rng.integers(SUBSTEPS + 1, size=count) if varied else np.full(count, SUBSTEPS)
        self.physics = Physics(rig, [models[index * len(models) // count] for index in range(count)], delays)
        self.spine, self.points = Spine(rig.robot, count), ground_points(rig.robot)
        self.commands = np.zeros((count, 3))
        self.pushed = np.zeros(count, bool)
        """Which robots are pushed now and then."""
        self._push_force = PUSH_SPEED * rig.model.body_mass[rig.model.body_mocapid < 0].sum()
        self._push_force /= _PUSH_STEPS * CONTROL_STEP_S
        self._pushes, self._push_clock = np.zeros((count, 2)), np.zeros(count, int)

    def start(self, robot: int, terrain: str, severity: float) -> None:
        self.physics.ground.lay(robot, terrain, severity, self._rng)
        self.physics.stand(robot, self._rng.uniform(-np.pi, np.pi))
        self.spine.restart(robot)
        self._push_clock[robot] = self._rng.integers(_PUSH_STEPS, round(_PUSH_EVERY_S / CONTROL_STEP_S) - 25)

    def sense(self) -> Senses:
        return Senses.of(self.physics.motion(), self._rng)

    def step(self, outputs: Floats) -> Stride:
        spine, ground, before = self.spine, self.physics.ground, self.spine.actions
        swing, targets = spine.swing(), spine.act(outputs, self.commands)
        contacts = self.physics.step(targets, self._next_pushes())
        motion = self.physics.motion()
        stances = np.array([leg.stance for leg in self.robot.legs])
        height = motion.position[:, 2] - ground.height(*motion.around(stances)).mean(axis=1)
        heading = motion.rotation[:, :2, :2] @ self.commands[:, :2, None]
        crossed = [contacts.feet[..., :2] + lead_s * heading.swapaxes(1, 2) for lead_s in (-0.1, 0.2)]
        highest = np.maximum(*(ground.height(each[..., 0], each[..., 1]) for each in crossed))
        along = np.append(BY_A_FOOT, 0)
        x, y = (contacts.feet[..., axis, None] + along * motion.rotation[:, axis, 0, None, None] for axis in (0, 1))
        around = ground.height(x.reshape(len(x), -1), y.reshape(len(y), -1)).reshape(x.shape)
        return Stride(
            robot=self.robot,
            commands=self.commands.copy(),
            motion=motion,
            contacts=contacts,
            swing=swing,
            striding=spine.striding.copy(),
            action_change=spine.actions - before,
            targets=targets,
            height=height,
            clearance=contacts.feet[..., 2] - self.robot.foot_radius - highest,
            relief=around[..., :-1] - around[..., -1:],
            fell=~((motion.up[:, 2] > np.cos(_FALLEN_TILT)) & (height > _FALLEN_HEIGHT * self.robot.height)),
        )

    def _next_pushes(self) -> Floats:
        self._push_clock = (self._push_clock + 1) % round(_PUSH_EVERY_S / CONTROL_STEP_S)
        starting = self._push_clock == 0
        angles = self._rng.uniform(-np.pi, np.pi, starting.sum())
        self._pushes[starting] = self._push_force * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        return self._pushes * (self.pushed & (self._push_clock < _PUSH_STEPS))[:, None]
