"""How the camera moved over the floor from each frame to the next, or why that is not known."""

from dataclasses import dataclass

import numpy as np

from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.video.reconstruction import unit


@dataclass(frozen=True)
class Step:
    move: Twist = STOP
    """Metres ahead and to the left, and radians: the twist that would make the step in one second."""
    fault: str | None = None
    """Why it cannot be trusted."""


def find_up(rotations: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """People walk on the level and hold a camera level, so up is square to their strides and to its x axis."""
    strides = centres[3:] - centres[:-3]
    strides = strides / max(float(np.sqrt((strides**2).sum(axis=1).mean())), 1e-9) if len(strides) else strides
    held_up = -rotations[:, :, 1].mean(axis=0)
    # The camera's own up only breaks a tie, as when it neither turns nor moves.
    level = rotations[:, :, 0].T @ rotations[:, :, 0] + strides.T @ strides - 1e-3 * np.outer(held_up, held_up)
    up = np.linalg.eigh(level)[1][:, 0]
    return up * np.sign(up @ held_up)


def level_moves(rotations: np.ndarray, centres: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(frames - 1, 3) as in `Step.move`, in the units of `centres`. The heading is where the camera looks."""
    east = unit(np.cross(up, np.eye(3)[np.abs(up).argmin()]))
    plane = np.stack([east, np.cross(up, east)], axis=1)
    looks = rotations[:, :, 2] @ plane
    poses = list(map(Pose, *(centres @ plane).T, np.arctan2(looks[:, 1], looks[:, 0])))
    return np.array([poses[index].twist_to(pose, 1.0) for index, pose in enumerate(poses[1:])]).reshape(-1, 3)
