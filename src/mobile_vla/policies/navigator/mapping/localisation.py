"""The robot's pose in the map: odometry, with its drift taken out by scan matching where there are ranges."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mobile_vla.core.motion import STOP, Pose, Twist, wrap_angle
from mobile_vla.policies.navigator.mapping.grid import to_map
from mobile_vla.policies.navigator.mapping.readings import RANGE_M, Reading

LONGEST_GAP_S = 30.0
"""Between two instructions that share a map, someone may have driven the robot for so long."""
_JUMP, _FASTEST = 0.4, 1.0
"""Odometry that moves further than the first, and the second for each second, has been reset or relocalised."""
_MATCH_M = 0.15
_STRAIGHT_M = 0.025
_FEWEST_MATCHES = 20
_PRIOR = np.diag([25.0, 25.0, 25.0])
"""Odometry counts as so many matched points. It also holds the pose along a bare corridor."""
_NEW_KEYFRAME_M, _NEW_KEYFRAME_RAD = 0.8, 0.6
_KEYFRAMES_MATCHED = 8


@dataclass(frozen=True, eq=False)
class _Keyframe:
    pose: Pose
    points: NDArray[np.float64]
    normals: NDArray[np.float64]


class Localiser:
    def __init__(self) -> None:
        self.pose = Pose()
        self.odometry: Pose | None = None
        self._begun = False
        self._keyframes: list[_Keyframe] = []

    def move_to(self, odometry: Pose | None, commanded: Twist = STOP, elapsed_s: float = LONGEST_GAP_S) -> None:
        """The map's frame is that of the first odometry. Without any, or if it jumps, `commanded` is believed."""
        last, self.odometry = self.odometry, odometry
        if self._begun:
            measured = last.twist_to(odometry, 1.0) if last and odometry else None
            if measured and max(np.hypot(*measured[:2]), abs(measured.angular_z) / 2) < _JUMP + _FASTEST * elapsed_s:
                self.pose = self.pose.advanced(measured, 1.0)
            else:
                self.pose = self.pose.advanced(commanded, elapsed_s)
        else:
            self.pose, self._begun = odometry or Pose(), True

    def correct(self, reading: Reading) -> None:
        """Point-to-line ICP, against the nearest keyframes."""
        points, normals = _straight_parts(reading)
        if len(points) < _FEWEST_MATCHES:
            return
        all_round = reading.fan.step * len(reading.clear_m) > 6

        def novelty(keyframe: _Keyframe) -> float:
            turned = 0.0 if all_round else abs(wrap_angle(keyframe.pose.yaw - self.pose.yaw))
            return max(
                np.hypot(*np.subtract(keyframe.pose, self.pose)[:2]) / _NEW_KEYFRAME_M, turned / _NEW_KEYFRAME_RAD
            )

        nearest = sorted(self._keyframes, key=novelty)[:_KEYFRAMES_MATCHED]
        if nearest:
            self._align(points, normals, nearest)
        if not nearest or novelty(nearest[0]) > 1:
            turned = to_map(normals, Pose(yaw=self.pose.yaw))
            self._keyframes.append(_Keyframe(self.pose, to_map(points, self.pose), turned))

    def _align(self, points: np.ndarray, normals: np.ndarray, keyframes: list[_Keyframe]) -> None:
        targets = np.concatenate([keyframe.points for keyframe in keyframes])
        target_normals = np.concatenate([keyframe.normals for keyframe in keyframes])
        tree, shift = KDTree(targets), np.zeros(3)
        for _ in range(2):
            pose = Pose(*(shift + self.pose))
            placed = to_map(points, pose)
            gaps, nearest = tree.query(placed)
            facing = target_normals[nearest]
            matched = (gaps < _MATCH_M) & ((to_map(normals, Pose(yaw=pose.yaw)) * facing).sum(axis=1) > 0.85)
            if matched.sum() < _FEWEST_MATCHES:
                return
            errors = ((targets[nearest] - placed) * facing).sum(axis=1)
            arms = placed - pose[:2]
            jacobian = np.c_[facing, arms[:, 0] * facing[:, 1] - arms[:, 1] * facing[:, 0]]
            weighted = jacobian.T * matched / (1 + (errors / 0.04) ** 2)
            shift += np.linalg.solve(weighted @ jacobian + _PRIOR, weighted @ errors - _PRIOR @ shift)
        self.pose = Pose(*(shift + self.pose).tolist())


def _straight_parts(reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed points of the outline that lie on straight lines, and their normals, which face the sensor."""
    points = reading.fan.at(reading.clear_m)
    valid = (reading.clear_m > 0) & (reading.clear_m < RANGE_M - 1)
    windows = (
        np.lib.stride_tricks.sliding_window_view(points[valid], 7, axis=0) if valid.sum() >= 7 else np.zeros((0, 2, 7))
    )
    centres = windows.mean(axis=2)
    along = windows @ np.arange(-3, 4)
    normals = along[:, ::-1] * (-1, 1) / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-9)
    straight = np.einsum("ndk,nd->nk", windows - centres[..., None], normals).std(axis=1) < _STRAIGHT_M
    straight &= np.linalg.norm(np.diff(windows, axis=2), axis=1).max(axis=1, initial=0) < 0.25
    return centres[straight], normals[straight]
