"""A legged robot in a generated room. Twists come at the policy's rate, and the gait follows them at 50 Hz."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from mobile_vla.core.body import Body
from mobile_vla.core.errors import InputError
from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.locomotion.gait import Gait
from mobile_vla.locomotion.physics import CONTROL_STEP_S
from mobile_vla.locomotion.walker import Walker
from mobile_vla.sim.base import SimulatedBase, drifted, limited
from mobile_vla.sim.world import World

_SETTLING_S = 0.6
_AT_REST_S = 3.0
"""After standing for so long nothing moves, and no more physics is spent on it."""
_ODOMETRY_ERROR = 0.03
_CATCHING_UP, _MOST_LAG_M = 2.0, 0.06
"""In m/s for each metre of lag, and the most lag that is remembered."""


class LeggedBase(SimulatedBase):
    """Its physics holds the robot and the floor. It touches a thing when its outline meets that thing's footprint."""

    def __init__(self, world: World, gait: Gait) -> None:
        self._robot, (ahead, _, above) = gait.robot, gait.robot.camera
        super().__init__(replace(world, camera=world.camera.mounted(ahead, gait.robot.height + above)), "omni")
        along, across, radii = np.array(self._robot.outline).T
        reach_m, side_m = float((np.hypot(along, across) + radii).max()), float((np.abs(across) + radii).max())
        self.body = Body(radius_m=reach_m, half_width_m=side_m, height_m=self.body.height_m)
        self.stopping_s += _SETTLING_S
        self._walker = Walker(gait, 1, "flat", self._rng, varied=False)
        self._physics, self._command, self._owed_s = self._walker.walking.physics, STOP, 0.0
        self._standing_s, self._lag = 0.0, np.zeros(2)
        self._physics.stand(0, world.start.yaw)
        error = self._rng.uniform(-_ODOMETRY_ERROR, _ODOMETRY_ERROR)
        self._drift = world.motors.drift or (error, error)
        self._roll(_SETTLING_S)

    def _viewpoint(self) -> tuple[ArrayLike, ArrayLike]:
        motion, qpos = self._physics.motion(), self._physics.qpos[0].copy()
        foot = np.add(qpos[:3], (*self.world.start[:2], 0)) - self._robot.height * motion.rotation[0, :, 2]
        return foot, qpos[3:7]

    def move(self, twist: Twist) -> None:
        if self.touched and twist != STOP:
            raise InputError("The robot has fallen or run into something. Start again in a new room.")
        super().move(twist)

    def travelled_m(self) -> float:
        """From one stride to the next, so that the trunk's sway is not counted."""
        strides = [*self.path[:: self._robot.stride_steps], self.pose]
        return sum(math.dist(a[:2], b[:2]) for a, b in pairwise(strides))

    def _engage(self, twist: Twist) -> None:
        self._command = limited(*twist)

    def _asked(self) -> Twist:
        """A gait creeps a little, most in a turn on the spot, and is asked to make up for what odometry shows."""
        x, y = np.add(self._command[:2], _CATCHING_UP * self._lag * (self._command != STOP)).tolist()
        return Twist(x, y, self._command.angular_z)

    def _roll(self, duration_s: float) -> None:
        self._standing_s = self._standing_s + duration_s if self._command == STOP else 0.0
        if self._standing_s > _AT_REST_S:
            return
        self._owed_s += duration_s
        while self._owed_s > CONTROL_STEP_S / 2 and not self.touched:
            self._owed_s -= CONTROL_STEP_S
            stride, (start_x, start_y, _) = self._walker.step(np.array([self._asked()])), self.world.start
            motion, outline = stride.motion, np.array(self._robot.outline)
            pose = Pose(
                float(motion.position[0, 0]) + start_x, float(motion.position[0, 1]) + start_y, float(motion.yaw[0])
            )
            measured = drifted(self.pose.twist_to(pose, CONTROL_STEP_S), self._drift)
            self.odometry = self.odometry.advanced(measured, CONTROL_STEP_S)
            lag = self._lag + CONTROL_STEP_S * np.subtract(self._command, measured)[:2]
            self._lag = lag.clip(-_MOST_LAG_M, _MOST_LAG_M) * (self._command != STOP)
            self.path.append(pose)
            x, y = motion.around(outline[:, :2])
            gaps = self.room.clearance(x[0] + start_x, y[0] + start_y) - outline[:, 2]
            self.touched = bool(stride.fell[0] or gaps.min() < 0)
