"""Holds the navigator's floor and distances, from the picture alone, against the depth images of a real walk.

python benchmarks/real_floor.py FOLDER FLOOR_Y [POLICY] [--picture FILE], where FOLDER has images/, depth/ (in mm),
poses.txt (4 x 4, camera to world, y up) and K.txt, and FLOOR_Y is the floor's level in those poses.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import PIL.Image

import mobile_vla
from mobile_vla.policies.navigator.mapping.readings import read_floor
from mobile_vla.policies.navigator.perception.optics import optics_of

FLOOR_BELOW_M, OBSTACLE_ABOVE_M = 0.05, 0.10
"""Pixels between the two are within the depth camera's noise of either, and are left out."""
NEAREST_PERCENTILE = 2
"""Of the ranges of obstacles, so that a few stray pixels do not decide it."""


def camera_at(pose, matrix, size, floor_y):
    right, down, forward = pose[1, :3]
    lens = mobile_vla.Intrinsics(
        fx=matrix[0, 0], fy=matrix[1, 1], cx=matrix[0, 2], cy=matrix[1, 2], width=size[0], height=size[1]
    )
    pitch, roll = np.degrees([-np.arcsin(forward), np.arctan2(-right, -down)])
    return mobile_vla.Camera(intrinsics=lens, height_m=pose[1, 3] - floor_y, pitch_deg=pitch, roll_deg=roll)


def measure(folder, floor_y, policy, picture=None):
    navigator, matrix = mobile_vla.load_policy(policy), np.loadtxt(folder / "K.txt")
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 4, 4)
    files = zip(sorted((folder / "images").iterdir()), sorted((folder / "depth").iterdir()), poses, strict=True)
    counts, nearest_errors, depth_errors, pictures = np.zeros(3), [], [], []
    obstacle_pixels = 0
    for image_file, depth_file, pose in files:
        image = PIL.Image.open(image_file)
        camera = camera_at(pose, matrix, image.size, floor_y)
        optics = optics_of(camera, image.width / image.height, navigator.spec.image_size)
        percept = navigator.network.perceive(np.asarray(image), optics)
        depth = optics.rectified_depth(np.asarray(PIL.Image.open(depth_file), np.float32) / 1000)[::2, ::2]
        points = optics.camera.position + optics.rays * depth[..., None]
        floor = (depth > 0) & (points[..., 2] < FLOOR_BELOW_M)
        obstacle = (depth > 0) & (points[..., 2] > OBSTACLE_ABOVE_M)
        said = percept.floor > 0.5
        counts += (said & floor).sum(), (~said & floor).sum(), (said & obstacle).sum()
        obstacle_pixels += obstacle.sum()
        depth_errors.append(np.abs(percept.depth[depth > 0] / depth[depth > 0] - 1).mean())
        if obstacle.sum() >= 100:
            true_m = np.percentile(np.hypot(*points[obstacle, :2].T), NEAREST_PERCENTILE)
            hits = np.hypot(*read_floor(percept, camera.height_m).hits[:, :2].T)
            nearest_errors.append(abs(np.percentile(hits, NEAREST_PERCENTILE) / true_m - 1) if len(hits) else 1.0)
        shown = percept.rgb[::2, ::2].copy()
        for mask, colour in (said & floor, (0, 255, 0)), (~said & floor, (0, 0, 255)), (said & obstacle, (255, 0, 0)):
            shown[mask] = shown[mask] // 2 + np.uint8(colour) // 2
        pictures.append(shown)
    if picture:
        rows = [np.hstack(pictures[start : start + 32 : 4]) for start in range(0, len(pictures) - 31, 32)]
        PIL.Image.fromarray(np.vstack(rows).repeat(2, axis=0).repeat(2, axis=1)).save(picture)
    return {
        "frames": len(poses),
        "floor_iou": counts[0] / counts.sum(),
        "obstacle_taken_for_floor": counts[2] / obstacle_pixels,
        "nearest_obstacle_mean_error": np.mean(nearest_errors),
        "nearest_obstacle_within_15_percent": np.mean(np.array(nearest_errors) <= 0.15),
        "depth_mean_error": float(np.mean(depth_errors)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("floor_y", type=float)
    parser.add_argument("policy", nargs="?", default="navigator")
    parser.add_argument("--picture", type=Path, help="Green is floor, blue is floor missed, red is an obstacle missed.")
    print(json.dumps(measure(**vars(parser.parse_args()))))
