"""The Unitree Go2, from its published masses and dimensions."""

import mujoco

from mobile_vla.locomotion.description import Joint, Leg, LeggedRobot

_GEOM = mujoco.mjtGeom
_LINK = 0.213
_FOOT_RADIUS = 0.022
_CORNERS = {"FL": (1, 1), "FR": (1, -1), "RL": (-1, 1), "RR": (-1, -1)}
_GREY, _DARK = (0.75, 0.77, 0.8, 1), (0.15, 0.15, 0.17, 1)


def _build() -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.tolerance, spec.option.iterations, spec.option.ls_iterations = 1e-4, 8, 8
    # Its parts touch the ground and not each other.
    spec.default.geom.contype, spec.default.geom.rgba = 0, _GREY
    joint = spec.default.joint
    joint.armature, joint.frictionloss, joint.damping[0] = 0.01, 0.2, 0.2

    trunk = _link(spec.worldbody, "base", (0, 0, 0), 6.921, (0.0211, 0, -0.0054), (0.0245, 0.0981, 0.1070))
    trunk.add_freejoint()
    trunk.add_geom(type=_GEOM.mjGEOM_BOX, size=(0.1881, 0.04675, 0.057))
    trunk.add_geom(size=(0.047, 0, 0), pos=(0.293, 0, -0.06), rgba=_DARK)
    trunk.add_geom(type=_GEOM.mjGEOM_CAPSULE, size=(0.045, 0, 0), fromto=(0.18, 0, 0, 0.28, 0, 0.01), conaffinity=0)
    for name, (front, left) in _CORNERS.items():
        _add_leg(trunk, name, front, left)
    return spec


def _add_leg(trunk: mujoco.MjsBody, name: str, front: int, left: int) -> None:
    at, centre = (0.1934 * front, 0.0465 * left, 0), (-0.0054 * front, 0.0019 * left, 0.0)
    hip = _link(trunk, f"{name}_hip", at, 0.678, centre, (0.00048, 0.00088, 0.00060))
    hip.add_joint(name=f"{name}_hip_joint", axis=(1, 0, 0), range=(-1.047, 1.047))
    hip.add_geom(type=_GEOM.mjGEOM_CYLINDER, size=(0.046, 0, 0), fromto=(0, 0, 0, 0, 0.09 * left, 0), conaffinity=0)

    centre = (-0.0037, -0.0223 * left, -0.0327)
    thigh = _link(hip, f"{name}_thigh", (0, 0.0955 * left, 0), 1.152, centre, (0.00595, 0.00584, 0.00088))
    thigh.add_joint(name=f"{name}_thigh_joint", axis=(0, 1, 0), range=(-1.571, 3.491) if front > 0 else (-0.524, 4.538))
    thigh.add_geom(type=_GEOM.mjGEOM_CAPSULE, size=(0.02, 0, 0), fromto=(0, 0, 0, 0, 0, -_LINK))

    centre = (0.0063, -0.0006 * left, -0.1414)
    calf = _link(thigh, f"{name}_calf", (0, 0, -_LINK), 0.241, centre, (0.00149, 0.00146, 0.00005))
    calf.add_joint(name=f"{name}_calf_joint", axis=(0, 1, 0), range=(-2.723, -0.838))
    calf.add_geom(type=_GEOM.mjGEOM_CAPSULE, size=(0.012, 0, 0), fromto=(0, 0, 0, 0, 0, 0.03 - _LINK))
    calf.add_geom(size=(_FOOT_RADIUS, 0, 0), pos=(0, 0, -_LINK), rgba=_DARK)


def _link(
    parent: mujoco.MjsBody,
    name: str,
    at: tuple[float, ...],
    mass: float,
    centre: tuple[float, ...],
    inertia: tuple[float, ...],
) -> mujoco.MjsBody:
    return parent.add_body(name=name, pos=at, mass=mass, ipos=centre, inertia=inertia, explicitinertial=True)


def _leg(name: str, front: int, left: int) -> Leg:
    joints = (
        Joint(f"{name}_hip_joint", rest=0.1 * left, lift=0.0, max_torque=23.7, sideways=True),
        Joint(f"{name}_thigh_joint", rest=0.8 if front > 0 else 1.0, lift=0.3, max_torque=23.7),
        Joint(f"{name}_calf_joint", rest=-1.5, lift=-0.6, max_torque=45.43),
    )
    return Leg(joints, stance=(0.19 if front > 0 else -0.25, 0.17 * left), swings_first=front == left)


GO2 = LeggedRobot(
    build=_build,
    legs=tuple(_leg(name, *corner) for name, corner in _CORNERS.items()),
    stiffness=40.0,
    damping=1.0,
    height=0.3,
    foot_radius=_FOOT_RADIUS,
    stride_steps=24,
    camera=(0.327, 0.0, 0.043),
    lidar=(0.289, 0.0, -0.047),
    lidar_pitch=2.878,
    outline=((0.29, 0.0, 0.05), (0.15, 0.0, 0.17), (-0.02, 0.0, 0.15), (-0.22, 0.0, 0.17)),
)
