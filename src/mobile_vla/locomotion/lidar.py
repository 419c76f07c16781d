"""A ray-cast LiDAR on the trunk: 32 channels over 90 degrees, every 4 degrees round, 15 times a second."""

from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mobile_vla.locomotion.description import Floats
from mobile_vla.locomotion.rig import Rig

RATE_HZ = 15.0
_RANGE_M = 1.6
"""The height map ends before this, so farther returns are not computed."""
_RANGE_NOISE_M = 0.01
_POSE_NOISE_M, _POSE_NOISE_RAD = 0.005, 0.005
_ELEVATION, _AZIMUTH = np.radians(np.meshgrid(np.linspace(0, 90, 32), np.arange(0, 360, 4))).reshape(2, -1)
_RAYS = np.stack(
    [np.cos(_ELEVATION) * np.cos(_AZIMUTH), np.cos(_ELEVATION) * np.sin(_AZIMUTH), np.sin(_ELEVATION)], axis=1
)


@dataclass(frozen=True)
class PointCloud:
    points: Floats
    """(N, 3), in the sensor's frame."""
    position: Floats
    rotation: Floats
    """Where the robot believes that the sensor was."""


def scan(rig: Rig, data: mujoco.MjData, rng: Generator) -> PointCloud:
    """Of the robot and ground posed in `data`. The legs cast shadows, and their own returns are dropped."""
    model, trunk = rig.model, int(rig.model.jnt_bodyid[0])
    frame = data.xmat[trunk].reshape(3, 3)
    position = data.xpos[trunk] + frame @ rig.robot.lidar
    rotation = frame @ Rotation.from_euler("y", rig.robot.lidar_pitch).as_matrix()
    rays = _RAYS[_RAYS @ rotation[2] < 0]
    struck, ranges = np.empty(len(rays), np.int32), np.empty(len(rays))
    directions = (rays @ rotation.T).ravel()
    mujoco.mj_multiRay(model, data, position, directions, None, True, trunk, struck, ranges, None, len(rays), _RANGE_M)
    ground = (struck >= 0) & (ranges < _RANGE_M) & (model.body_mocapid[model.geom_bodyid[struck]] >= 0)
    return PointCloud(
        rays[ground] * (ranges[ground] + rng.normal(0, _RANGE_NOISE_M, ground.sum()))[:, None],
        position + rng.normal(0, _POSE_NOISE_M, 3),
        Rotation.from_rotvec(rng.normal(0, _POSE_NOISE_RAD, 3)).as_matrix() @ rotation,
    )
