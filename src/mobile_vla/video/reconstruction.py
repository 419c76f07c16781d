"""Camera poses for a run of frames, up to a scale, built one frame at a time."""

import numpy as np
from scipy.spatial.transform import Rotation

from mobile_vla.video.bundle import Bundle
from mobile_vla.video.tracking import Sighting

FEWEST_CORNERS = 15
_FREE_FRAMES = 6
_OUTLIER_PX = 3.0
_POLISHES_PX = (3.0, 1.5, 1.0)
_SURE_PARALLAX = np.radians(1.5)


class Reconstruction:
    def __init__(self, first: Sighting, focal: float, centre: np.ndarray) -> None:
        self.bundle, self._centre = Bundle(focal), centre
        self._ids, self._nearness_scale = np.zeros(0, int), 1.0
        self._add_points(first.ids, first.pixels)

    def __len__(self) -> int:
        return len(self.bundle.centres)

    def extend(self, sighting: Sighting) -> np.ndarray | None:
        """Adds a frame, and gives the corners that do not move with the rest. None, and no change, if too few do."""
        known = np.isin(sighting.ids, self._ids)
        if known.sum() < FEWEST_CORNERS:
            return None
        bundle, frame, before = (
            self.bundle,
            len(self),
            {name: np.copy(each) for name, each in vars(self.bundle).items()},
        )
        points, previous = np.searchsorted(self._ids, sighting.ids[known]), max(frame - 2, 0)
        bundle.rotations = np.append(bundle.rotations, [self._turned(points, sighting.pixels[known])], axis=0)
        bundle.centres = np.append(bundle.centres, [2 * bundle.centres[-1] - bundle.centres[previous]], axis=0)
        newest = len(bundle.seen_point) + np.arange(len(points))
        bundle.seen_point = np.append(bundle.seen_point, points)
        bundle.seen_frame = np.append(bundle.seen_frame, np.full(len(points), frame))
        bundle.seen_pixels = np.append(bundle.seen_pixels, sighting.pixels[known] - self._centre, axis=0)

        bundle.adjust(np.flatnonzero(np.isin(bundle.seen_point, points)), frame, steps=3)
        first_free = max(frame + 1 - _FREE_FRAMES, 1)
        lately = bundle.seen_point[bundle.seen_frame >= first_free]
        bundle.adjust(np.flatnonzero(np.isin(bundle.seen_point, lately)), first_free, steps=3)
        wrong = ~(bundle.errors(newest) < _OUTLIER_PX)
        if (~wrong).sum() < max(FEWEST_CORNERS, len(points) / 3):
            vars(bundle).update(before, focal=float(before["focal"]))
            return None
        bundle.drop(newest[wrong])
        self._follow_scale(points[~wrong], sighting.pixels[known][~wrong])
        self._add_points(sighting.ids[~known], sighting.pixels[~known])
        return sighting.ids[known][wrong]

    def polish(self, focal_known: bool) -> None:
        """Adjusts all the frames together, trusting the first guesses of depth less and the pixels more each time."""
        bundle, guess = self.bundle, None if focal_known else self.bundle.focal
        for most_px in _POLISHES_PX:
            everything = np.arange(len(bundle.seen_point))
            bundle.adjust(everything, 1, 4 if focal_known else 6, guess)
            bundle.drop(everything[bundle.errors(everything) > most_px])
            bundle.expected_nearness = np.sqrt(bundle.expected_nearness * bundle.nearness)

    def _turned(self, points: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """A first guess at a new frame's rotation: the one that best lines its rays up with the points."""
        bundle, anchors = self.bundle, self.bundle.anchors[points]
        offsets = bundle.nearness[points, None] * (bundle.centres[anchors] - bundle.centres[-1])
        world = bundle.directions(anchors, bundle.first_pixels[points]) + offsets
        rays = np.column_stack([pixels - self._centre, np.full(len(pixels), bundle.focal)])
        return Rotation.align_vectors(unit(world), unit(rays))[0].as_matrix()

    def _follow_scale(self, points: np.ndarray, pixels: np.ndarray) -> None:
        """New points are expected to be as near as those whose depth is known."""
        bundle, newest = self.bundle, np.full(len(points), len(self) - 1)
        first = bundle.directions(bundle.anchors[points], bundle.first_pixels[points])
        sure = points[angles(first, bundle.directions(newest, pixels - self._centre)) > _SURE_PARALLAX]
        if len(sure) >= FEWEST_CORNERS:
            self._nearness_scale = float(np.median(bundle.nearness[sure] / self._floor_like(bundle.first_pixels[sure])))

    def _floor_like(self, pixels: np.ndarray) -> np.ndarray:
        """Lower in the picture is nearer. It settles the two readings that the flow of a flat floor allows."""
        return np.maximum(pixels[:, 1] / self.bundle.focal + 0.35, 0.25)

    def _add_points(self, ids: np.ndarray, pixels: np.ndarray) -> None:
        bundle, pixels = self.bundle, pixels - self._centre
        nearness = self._nearness_scale * self._floor_like(pixels)
        self._ids = np.append(self._ids, ids)
        bundle.anchors = np.append(bundle.anchors, np.full(len(ids), len(self) - 1))
        bundle.first_pixels = np.append(bundle.first_pixels, pixels, axis=0)
        bundle.nearness = np.append(bundle.nearness, nearness)
        bundle.expected_nearness = np.append(bundle.expected_nearness, nearness)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def angles(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.arccos(np.clip((unit(first) * unit(second)).sum(axis=-1), -1, 1))
