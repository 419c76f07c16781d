"""Robots that a trained gait walks. A seeing gait gets the ground from its LiDAR, as it would on a real robot."""

import math
from pathlib import Path

import mujoco
import numpy as np
from numpy.random import Generator

from mobile_vla.locomotion import lidar
from mobile_vla.locomotion.description import Floats
from mobile_vla.locomotion.gait import Gait
from mobile_vla.locomotion.height_map import HeightMap
from mobile_vla.locomotion.physics import CONTROL_STEP_S
from mobile_vla.locomotion.rewards import Stride
from mobile_vla.locomotion.rig import build_rig
from mobile_vla.locomotion.walking import Walking

_SCANNED_SLABS = 3


class Walker:
    def __init__(
        self, gait: Gait, count: int, terrain: str, rng: Generator, mjcf: Path | None = None, varied: bool = True
    ) -> None:
        self._gait, self._steps = gait, 0
        # A stream of its own, so that a blind and a seeing gait meet the same ground, commands and pushes.
        self._lidar_rng = np.random.default_rng(rng.integers(2**62))
        self.walking = Walking(build_rig(gait.robot, mjcf), count, rng, varied)
        for robot in range(count):
            self.walking.start(robot, terrain, severity=1.0)
        self.maps = [HeightMap(0.0) for _ in range(count)] if gait.manifest.seeing else []
        if self.maps:
            self._scanned = build_rig(gait.robot, mjcf, _SCANNED_SLABS)
            self._posed = mujoco.MjData(self._scanned.model)

    def step(self, commands: Floats) -> Stride:
        walking = self.walking
        walking.commands[:] = commands
        observations = walking.spine.observe(walking.sense(), walking.commands, self._ground() if self.maps else None)
        self._steps += 1
        return walking.step(self._gait(observations))

    def _ground(self) -> Floats:
        physics, scans_per_step = self.walking.physics, lidar.RATE_HZ * CONTROL_STEP_S
        if math.floor(self._steps * scans_per_step) > math.floor((self._steps - 1) * scans_per_step):
            for robot, height_map in enumerate(self.maps):
                physics.pose_for_viewing(robot, self._scanned, self._posed)
                cloud = lidar.scan(self._scanned, self._posed, self._lidar_rng)
                height_map.add(cloud.points, cloud.position, cloud.rotation)
        motion = physics.motion()
        places = zip(self.maps, *motion.around(self.walking.points), strict=True)
        return np.array([height_map.heights(x, y) for height_map, x, y in places]) - motion.position[:, 2:]
