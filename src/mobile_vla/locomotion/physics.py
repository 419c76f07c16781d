"""A batch of robots in MuJoCo, each on its own ground. Only torques and pushes move them."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import mujoco.rollout
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from mobile_vla.core.parallel import core_count
from mobile_vla.locomotion.description import Floats
from mobile_vla.locomotion.rig import PHYSICS_STEP_S, Rig
from mobile_vla.locomotion.terrain import Ground

SUBSTEPS = 4
CONTROL_STEP_S = SUBSTEPS * PHYSICS_STEP_S
_DROP_M = 0.035
_STATE = mujoco.mjtState
_INPUTS = int(_STATE.mjSTATE_CTRL | _STATE.mjSTATE_QFRC_APPLIED | _STATE.mjSTATE_MOCAP_POS | _STATE.mjSTATE_MOCAP_QUAT)


@dataclass(frozen=True)
class Motion:
    """The true state of each robot. Velocities are in the trunk's frame."""

    position: Floats
    rotation: Floats
    """(robots, 3, 3), from the trunk's frame to the world's."""
    velocity: Floats
    spin: Floats
    angles: Floats
    speeds: Floats

    @property
    def up(self) -> Floats:
        """The world's z axis in the trunk's frame."""
        return self.rotation[:, 2]

    @property
    def yaw(self) -> Floats:
        return np.arctan2(self.rotation[:, 1, 0], self.rotation[:, 0, 0])

    def around(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The world's x and y, each (robots, points), of (points, 2) offsets ahead and to the left."""
        yaw = self.yaw[:, None]
        cos, sin, (ahead, left) = np.cos(yaw), np.sin(yaw), offsets.T
        return self.position[:, :1] + cos * ahead - sin * left, self.position[:, 1:2] + sin * ahead + cos * left


@dataclass(frozen=True)
class Contacts:
    """Over one control step."""

    feet: Floats
    """(robots, legs, 3) positions"""
    foot_velocity: Floats
    foot_force: Floats
    collided: NDArray[np.bool_]
    """Whether any part other than a foot touched anything."""


class Physics:
    def __init__(self, rig: Rig, models: Sequence[mujoco.MjModel], delays: NDArray[np.int64]) -> None:
        """One model for each robot, and how many physics steps its motors lag, up to SUBSTEPS."""
        self.rig, self.ground, self._models = rig, Ground(len(models)), list(models)
        model, count = rig.model, len(models)
        threads = min(core_count(), count)
        self._pool = mujoco.rollout.Rollout(nthread=threads if threads > 1 else 0)
        self._workspaces = [mujoco.MjData(model) for _ in range(threads)]
        self._state = np.zeros((count, mujoco.mj_stateSize(model, _STATE.mjSTATE_FULLPHYSICS)))
        self.qpos, self._qvel = self._state[:, 1 : 1 + model.nq], self._state[:, 1 + model.nq : 1 + model.nq + model.nv]
        self._inputs = np.zeros((count, SUBSTEPS, mujoco.mj_stateSize(model, _INPUTS)))
        self._states = np.zeros((count, SUBSTEPS, self._state.shape[1]))
        self._sensed = np.zeros((count, SUBSTEPS, model.nsensordata))
        self._lagging = (np.arange(SUBSTEPS) < delays[:, None])[..., None]
        self._targets = np.tile(rig.robot.rest, (count, 1))

    def stand(self, robot: int, yaw: float) -> None:
        """Starts a run: at rest over the origin, with the feet just off the ground."""
        description = self.rig.robot
        self._state[robot] = 0
        self.qpos[robot, :7] = 0, 0, description.height + _DROP_M, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)
        self.qpos[robot, 7 + self.rig.joint_order] = self._targets[robot] = description.rest

    def motion(self) -> Motion:
        rotation, order = Rotation.from_quat(self.qpos[:, [4, 5, 6, 3]]).as_matrix(), self.rig.joint_order
        return Motion(
            position=self.qpos[:, :3].copy(),
            rotation=rotation,
            velocity=np.einsum("nji,nj->ni", rotation, self._qvel[:, :3]),
            spin=self._qvel[:, 3:6].copy(),
            angles=self.qpos[:, 7 + order],
            speeds=self._qvel[:, 6 + order],
        )

    def step(self, targets: Floats, pushes: Floats | float = 0.0) -> Contacts:
        """`targets` are joint angles, and `pushes` (robots, 2) level forces on the trunks, in newtons."""
        model, count, legs = self.rig.model, len(targets), len(self.rig.robot.legs)
        slabs = [each.reshape(count, -1) for each in self.ground.slabs_around(self.qpos, self.rig.reach)]
        self._inputs[..., : model.nu] = np.where(self._lagging, self._targets[:, None], targets[:, None])
        self._inputs.swapaxes(0, 1)[..., model.nu : model.nu + 2] = pushes
        self._inputs[..., model.nu + model.nv :] = np.hstack(slabs)[:, None]
        self.repeat_step()
        self._state[:], self._targets[:] = self._states[:, -1], targets
        feet = self._sensed[..., : 3 * legs].reshape(count, SUBSTEPS, legs, 3)
        touches = self._sensed[..., 3 * legs : -1].reshape(count, SUBSTEPS, legs, 4)
        return Contacts(
            feet=feet[:, -1].copy(),
            foot_velocity=(feet[:, -1] - feet[:, -2]) / PHYSICS_STEP_S,
            foot_force=touches[..., 1:].mean(axis=1),
            collided=(self._sensed[..., -1] > touches[..., 0].sum(axis=2)).any(axis=1),
        )

    def repeat_step(self) -> None:
        """MuJoCo's own share of `step`, from the present state with the last inputs. It leaves the state as it is."""
        self._pool.rollout(
            self._models,
            self._workspaces,
            self._state,
            self._inputs,
            control_spec=_INPUTS,
            skip_checks=True,
            nstep=SUBSTEPS,
            state=self._states,
            sensordata=self._sensed,
        )

    def pose_for_viewing(self, robot: int, rig: Rig, data: mujoco.MjData) -> None:
        """Puts one robot and its ground into `data`, for casting rays or drawing. `rig` may reach farther."""
        centres, turns = self.ground.slabs_around(self.qpos, rig.reach)
        data.qpos, data.mocap_pos, data.mocap_quat = self.qpos[robot], centres[robot], turns[robot]
        mujoco.mj_kinematics(rig.model, data)
