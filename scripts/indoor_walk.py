"""Holds the poses that `data from-video` finds against those recorded with a real walk.

python scripts/indoor_walk.py FOLDER CAMERA_HEIGHT, where FOLDER has images/, poses.txt (4 x 4, y up) and K.txt.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mobile_vla.video.footage import Footage
from mobile_vla.video.odometry import Lens, estimate_steps
from mobile_vla.video.scale import Scale


def compare(folder, camera_height, intrinsics):
    footage = Footage(folder / "images")
    lens = Lens.of(footage, folder / "K.txt" if intrinsics else None, None)
    with tempfile.TemporaryDirectory() as scratch:
        steps = estimate_steps(footage, lens, Scale("camera height", camera_height), Path(scratch))
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 4, 4)
    true_turns = np.degrees(np.diff(np.unwrap(np.arctan2(poses[:, 0, 2], poses[:, 2, 2]))))
    true_lengths = np.linalg.norm(np.diff(poses[:, [0, 2], 3], axis=0), axis=1)
    tracked, moves = np.array([step.fault is None for step in steps]), np.array([step.move for step in steps])
    turns, large = np.degrees(moves[:, 2]), np.abs(true_turns) > 4
    return {
        "tracked": tracked.mean(),
        # A turn that was not tracked has no sign, and so counts as wrong.
        "right sign": (np.sign(turns) == np.sign(true_turns))[large].mean(),
        "median heading error, degrees": np.median(np.abs(turns - true_turns)),
        "length over the true length": np.hypot(*moves[:, :2].T).sum() / true_lengths.sum(),
    }


if __name__ == "__main__":
    for known in (True, False):
        started = time.perf_counter()
        figures = compare(Path(sys.argv[1]), float(sys.argv[2]), known)
        said = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
        print(f"{'With' if known else 'Without'} intrinsics: {said}, in {time.perf_counter() - started:.0f} s")
