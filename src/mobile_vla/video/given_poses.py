"""Steps from poses that something else measured, such as a phone's tracker, as a TUM file."""

import math
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from mobile_vla.core.errors import DataError
from mobile_vla.core.motion import Twist
from mobile_vla.video.footage import Footage
from mobile_vla.video.number_files import read_numbers
from mobile_vla.video.steps import Step, find_up, level_moves

CAMERA_AXES = {"opencv": np.eye(3), "opengl": np.diag([1.0, -1.0, -1.0])}
"""OpenCV's cameras look along z with y down, as TUM's and MASt3R's do. ARKit's and ARCore's are OpenGL's."""
JUMP = "the poses jump"
_LONGEST_GAP_S = 0.5
_COMPARED_FRAMES, _COMPARED_WIDTH = 600, 160
_FASTEST = 5.0
"""m/s. Nobody walks faster, so the tracker has jumped."""


def steps_from_tum(path: Path, footage: Footage, axes: np.ndarray) -> list[Step]:
    """With as many poses as the source has frames they are paired in order, and otherwise by their times."""
    rows = read_numbers(path, 8, "a TUM trajectory (time, x y z, qx qy qz qw)")
    if (np.abs(np.linalg.norm(rows[:, 4:], axis=1) - 1) > 0.02).any():
        raise DataError(
            f"{path}: its last four columns are not unit quaternions. The order is time, x y z, qx qy qz qw."
        )
    if (np.diff(rows[:, 0]) <= 0).any():
        raise DataError(f"{path}: its times do not rise from line to line. Sort them, and remove repeats.")
    stamps = rows[:, 0]
    if len(rows) == footage.source_frames:
        times, covered = stamps[footage.kept], np.ones(len(footage), bool)
    elif not footage.timed:
        raise DataError(f"{path} has {len(rows)} poses for {footage.source_frames} pictures. Give --fps to pair them.")
    else:
        # Times that overlap the footage's are its own. Others are a clock's, and start when it does.
        times = footage.times + (0 if stamps[0] < footage.times[-1] and stamps[-1] > 0 else stamps[0])
        after = np.searchsorted(stamps, times).clip(1, len(stamps) - 1)
        inside = (stamps[0] - 0.02 <= times) & (times <= stamps[-1] + 0.02)
        times, covered = times.clip(stamps[0], stamps[-1]), inside & (np.diff(stamps)[after - 1] <= _LONGEST_GAP_S)
    if covered.sum() < 2:
        raise DataError(f"{path} has no poses at the times of {footage.path}. Its times must be seconds.")
    rotations = Slerp(stamps, Rotation.from_quat(rows[:, 4:]))(times).as_matrix() @ axes
    rotations = rotations @ Rotation.from_euler("z", _roll(rotations, footage)).as_matrix()
    centres = np.column_stack([np.interp(times, stamps, column) for column in rows[:, 1:4].T])
    moves = level_moves(rotations, centres, find_up(rotations[covered], centres[covered]))
    jumped = np.hypot(*moves[:, :2].T) > _FASTEST * np.diff(footage.times)
    known = covered[:-1] & covered[1:]
    ahead, aside, _ = moves[known & ~jumped].T
    if ahead.sum() < -0.5 * np.hypot(ahead, aside).sum():
        raise DataError(
            f"By {path}, the camera mostly moves backwards. Check --camera-axes: ARKit's and ARCore's are opengl."
        )
    return [
        Step(fault="no pose is given") if not posed else Step(fault=JUMP) if jump else Step(Twist(*move))
        for move, posed, jump in zip(moves.tolist(), known, jumped, strict=True)
    ]


def _roll(rotations: np.ndarray, footage: Footage) -> float:
    """The quarter turns from the poses' camera to the upright frames', as an angle.

    A phone's tracker gives the sensor's pose however the phone is held, and no file says so. But whenever the camera
    turns, the picture slides the other way, and the angle between those two directions is the answer.
    """
    size = _COMPARED_WIDTH, round(_COMPARED_WIDTH * footage.size[0] / footage.size[1])
    greys = (
        cv2.resize(frame.load()[..., 1], size, interpolation=cv2.INTER_AREA).astype(np.float32)
        for frame in islice(footage.frames(), _COMPARED_FRAMES)
    )
    window = cv2.createHanningWindow(size, cv2.CV_32F)
    slides = [complex(*cv2.phaseCorrelate(first * window, second * window)[0]) for first, second in pairwise(greys)]
    looks = np.einsum("nji,nj->ni", rotations[:-1], rotations[1:, :, 2])[: len(slides)]
    turns = looks[:, 0] + 1j * looks[:, 1]
    # Each frame votes with the size of its turn, so that a wild match of a plain or striped picture cannot decide.
    votes = turns * np.exp(-1j * np.angle(np.negative(slides)))
    if abs(votes.sum()) <= 0.4 * np.abs(votes).sum():
        return 0.0
    return round(float(np.angle(votes.sum())) / (math.pi / 2)) * math.pi / 2
