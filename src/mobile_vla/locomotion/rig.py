"""A robot's MuJoCo model, fitted with motors, contact sensors and slabs of ground."""

import copy
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mobile_vla.core.errors import InputError
from mobile_vla.locomotion.description import LeggedRobot
from mobile_vla.locomotion.terrain import SLAB_HALF_SIZE

PHYSICS_STEP_S = 0.005
_FOUND, _FORCE, _NET_FORCE = 1, 2, 3
"""From MuJoCo's contact sensor: two bits that choose its data, and a way to reduce its contacts to one."""


@dataclass(frozen=True, eq=False)
class Rig:
    """Its sensors give each foot's position; each foot's count of contacts and their force; and the count of all."""

    robot: LeggedRobot
    model: mujoco.MjModel
    reach: int
    """Its mocap bodies are the slabs within so many of the one under the trunk."""
    joint_order: NDArray[np.int64]
    """Where each of the description's joints comes among the model's."""

    def varied(self, rng: Generator) -> mujoco.MjModel:
        """A copy with another floor, payload, motors and gearboxes."""
        model = copy.copy(self.model)
        model.geom_friction[model.body_mocapid[model.geom_bodyid] >= 0, 0] = 0.4 * 4 ** rng.random()
        model.body_mass[model.jnt_bodyid[0]] += rng.uniform(-3, 3)
        model.body_ipos[model.jnt_bodyid[0]] += rng.uniform(-0.02, 0.02, 3)
        strength = rng.uniform(0.9, 1.1, (model.nu, 1))
        model.actuator_gainprm *= strength
        model.actuator_biasprm *= strength
        model.dof_damping[6:] += 1.8 * rng.random() ** 3
        model.dof_armature[6:] *= 2 ** rng.uniform(-1, 1.5, model.nu)
        model.dof_frictionloss[6:] *= 2 ** rng.uniform(-1.5, 1.5, model.nu)
        mujoco.mj_setConst(model, mujoco.MjData(model))
        return model


def build_rig(robot: LeggedRobot, mjcf: Path | None = None, reach: int = 1) -> Rig:
    """`mjcf` is another model of the same robot. Its bodies, joints and contacts are kept, and its motors replaced."""
    try:
        spec = mujoco.MjSpec.from_file(str(mjcf)) if mjcf else robot.build()
        for element in (*spec.keys, *spec.sensors, *spec.actuators, *spec.worldbody.geoms):
            spec.delete(element)
        for number, geom in enumerate(spec.geoms):
            geom.name = geom.name or f"unnamed {number}"
        bare = spec.compile()
    except ValueError as error:
        raise InputError(f"{mjcf} is not a model that MuJoCo can load: {' '.join(str(error).split())}") from error
    names = [bare.joint(index).name for index in range(1, bare.njnt)]
    wanted = [joint.name for joint in robot.joints]
    if sorted(names) != sorted(wanted) or bare.jnt_type[0] != mujoco.mjtJoint.mjJNT_FREE or bare.nmocap:
        raise InputError(f"{mjcf} must hold one free body, no mocap body, and just the joints {', '.join(wanted)}.")
    spec.option.timestep, spec.memory = PHYSICS_STEP_S, 2**22
    _add_motors(spec, robot)
    _add_sensors(spec, robot, bare)
    for _ in range((2 * reach + 1) ** 2):
        spec.worldbody.add_body(mocap=True).add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=SLAB_HALF_SIZE,
            contype=1,
            conaffinity=1,
            priority=1,
            solref=(2 * PHYSICS_STEP_S, 1),
            rgba=(0.55, 0.5, 0.42, 1),
        )
    return Rig(robot, spec.compile(), reach, np.array([names.index(name) for name in wanted]))


def _add_motors(spec: mujoco.MjSpec, robot: LeggedRobot) -> None:
    """Each gives the torque `stiffness * (target - angle) - damping * speed`, up to its limit."""
    for joint in robot.joints:
        motor = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.set_to_position(kp=robot.stiffness, kv=robot.damping)
        motor.ctrllimited, motor.forcelimited, motor.forcerange = False, True, (-joint.max_torque, joint.max_torque)


def _add_sensors(spec: mujoco.MjSpec, robot: LeggedRobot, bare: mujoco.MjModel) -> None:
    kind, geom = mujoco.mjtSensor, mujoco.mjtObj.mjOBJ_GEOM
    feet = [_foot(bare, leg.joints[-1].name) for leg in robot.legs]
    for foot in feet:
        spec.add_sensor(type=kind.mjSENS_FRAMEPOS, objtype=geom, objname=foot)
    for foot in feet:
        # Two sensors, because a net force counts as one contact however many it sums.
        spec.add_sensor(type=kind.mjSENS_CONTACT, objtype=geom, objname=foot, intprm=(_FOUND, 0, 1))
        spec.add_sensor(type=kind.mjSENS_CONTACT, objtype=geom, objname=foot, intprm=(_FORCE, _NET_FORCE, 1))
    spec.add_sensor(type=kind.mjSENS_CONTACT, intprm=(_FOUND, 0, 1))


def _foot(model: mujoco.MjModel, last_joint: str) -> str:
    """The solid beyond a leg's last joint that lies farthest from it."""
    data, joint = mujoco.MjData(model), model.joint(last_joint).id
    mujoco.mj_kinematics(model, data)
    beyond = model.body_weldid[model.geom_bodyid] == model.jnt_bodyid[joint]
    solid = beyond & (model.geom_contype | model.geom_conaffinity > 0)
    if not solid.any():
        raise InputError(f"The model has no geom that can touch the ground beyond {last_joint}.")
    return model.geom(int((solid * (1 + np.linalg.norm(data.geom_xpos - data.xanchor[joint], axis=1))).argmax())).name
