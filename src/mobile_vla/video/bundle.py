"""Bundle adjustment: the camera poses and depths that best explain where corners were seen.

Each point is a ray from the frame that first saw it, and an inverse depth with a weak prior. So a turn on the spot,
which shows no depth at all, is still a problem with one answer. Cameras look along z, with x right and y down.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

_ROBUST_PX = 1.0
_DAMPING = 1e-4
_FOCAL_PRIOR = 30.0
"""Pixels of error that a focal length would cost for being e times its first guess."""


class Bundle:
    def __init__(self, focal: float) -> None:
        self.focal = focal
        """In pixels. All pixels here are counted from the principal point."""
        self.rotations, self.centres = np.eye(3)[None], np.zeros((1, 3))
        """For each frame. The rotations are from its camera to the world."""
        self.anchors, self.first_pixels = np.zeros(0, int), np.zeros((0, 2))
        """For each point, the frame that first saw it, and where."""
        self.nearness, self.expected_nearness = np.zeros(0), np.zeros(0)
        """Inverse depth in that frame."""
        self.seen_point, self.seen_frame, self.seen_pixels = np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2))
        """For each later sighting, which point, in which frame, and where."""

    def directions(self, frames: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """In the world, with the length that makes them one unit deep."""
        return np.einsum("nij,nj->ni", self.rotations[frames], _rays(pixels, self.focal))

    def drop(self, sightings: np.ndarray) -> None:
        self.seen_point, self.seen_frame = np.delete(self.seen_point, sightings), np.delete(self.seen_frame, sightings)
        self.seen_pixels = np.delete(self.seen_pixels, sightings, axis=0)

    def errors(self, sightings: np.ndarray) -> np.ndarray:
        """In pixels."""
        return np.linalg.norm(self._project(sightings)[1] - self.seen_pixels[sightings], axis=1)

    def adjust(self, sightings: np.ndarray, first_free: int, steps: int, focal_guess: float | None = None) -> None:
        """Gauss-Newton on the points of `sightings` and the frames from `first_free` on.

        With a `focal_guess` the focal length is adjusted too.
        """
        points, columns = np.unique(self.seen_point[sightings], return_inverse=True)
        for _ in range(steps):
            misses, by_camera, by_nearness = self._linearise(sightings, first_free, focal_guess is not None)
            by_point = sparse.csr_array((by_nearness, columns.repeat(2), np.arange(len(misses) + 1)))
            expected = self.expected_nearness[points]
            point_curvature = by_point.T @ by_nearness + expected**-2.0
            point_slope = by_point.T @ misses + (self.nearness[points] - expected) * expected**-2.0
            coupling = (by_camera.T @ by_point).toarray()
            curvature, slope = (by_camera.T @ by_camera).toarray(), by_camera.T @ misses
            curvature[-1, -1] += _FOCAL_PRIOR**2
            slope[-1] += _FOCAL_PRIOR**2 * np.log(self.focal / (focal_guess or self.focal))
            curvature += np.diag(_DAMPING * curvature.diagonal() + 1e-3)
            eliminated = coupling / point_curvature
            change = -np.linalg.solve(curvature - eliminated @ coupling.T, slope - eliminated @ point_slope)
            nearness = self.nearness[points] - (point_slope + change @ coupling) / point_curvature
            self.nearness[points] = np.clip(nearness, 0.01 * expected, 30 * expected)
            turns, moves = np.hsplit(change[:-1].reshape(-1, 6), 2)
            self.rotations[first_free:] = self.rotations[first_free:] @ Rotation.from_rotvec(turns).as_matrix()
            self.centres[first_free:] += moves
            self.focal *= float(np.exp(np.clip(change[-1], -0.2, 0.2)))

    def _project(self, sightings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point in the camera that sighted it, up to its depth, and the pixel at which it should be."""
        points, frames = self.seen_point[sightings], self.seen_frame[sightings]
        anchors = self.anchors[points]
        offsets = self.nearness[points, None] * (self.centres[anchors] - self.centres[frames])
        local = np.einsum(
            "nji,nj->ni", self.rotations[frames], self.directions(anchors, self.first_pixels[points]) + offsets
        )
        local[:, 2] = np.maximum(local[:, 2], 0.05)
        return local, self.focal * local[:, :2] / local[:, 2:]

    def _linearise(
        self, sightings: np.ndarray, first_free: int, free_focal: bool
    ) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        """The misses in x and y, weighted by Cauchy's loss, and how they change with the cameras and the points."""
        points, frames = self.seen_point[sightings], self.seen_frame[sightings]
        anchors, rays = self.anchors[points], _rays(self.first_pixels[points], self.focal)
        local, pixels = self._project(sightings)
        misses = pixels - self.seen_pixels[sightings]
        weights = (1 + (misses**2).sum(axis=1, keepdims=True) / _ROBUST_PX**2) ** -0.5
        by_local = np.concatenate([np.tile(self.focal * np.eye(2), (len(local), 1, 1)), -pixels[..., None]], axis=2)
        by_local *= (weights / local[:, 2:])[..., None]
        by_world = by_local @ self.rotations[frames].swapaxes(1, 2)
        by_ray, by_centre = by_world @ self.rotations[anchors], by_world * self.nearness[points, None, None]
        by_focal = weights * pixels - np.einsum("nij,nj->ni", by_ray[..., :2], rays[:, :2])
        values = [np.cross(by_local, local[:, None]), -by_centre, np.cross(rays[:, None], by_ray), by_centre]
        count = 6 * (len(self.centres) - first_free) + 1
        places = [6 * (each[:, None] - first_free) + np.arange(6) for each in (frames, anchors)]
        columns = np.hstack([*places, np.full((len(local), 1), count - 1)]).repeat(2, axis=0)
        entries = np.concatenate([*values, free_focal * by_focal[..., None]], axis=2).reshape(columns.shape)
        free = columns >= 0
        by_camera = sparse.csr_array(
            (entries[free], columns[free], np.append(0, free.sum(axis=1).cumsum())), shape=(len(columns), count)
        )
        by_nearness = np.einsum("nij,nj->ni", by_world, self.centres[anchors] - self.centres[frames])
        return (weights * misses).ravel(), by_camera, by_nearness.ravel()


def _rays(pixels: np.ndarray, focal: float) -> np.ndarray:
    return np.column_stack([pixels / focal, np.ones(len(pixels))])
