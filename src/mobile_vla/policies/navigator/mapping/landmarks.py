"""The objects that have been seen, whatever the goal was, each fused over its views."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax

from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose
from mobile_vla.policies.navigator.mapping.grid import to_map
from mobile_vla.policies.navigator.perception.network import Detection

_NEAR_M = 0.2
_ALIKE = 0.3
"""The least Bhattacharyya coefficient between the category probabilities of two views of one object."""
_NEW_VIEWPOINT_M = 0.3
_STALE_S = 15.0
_LEAST_LOG = -7.0


@dataclass(frozen=True, eq=False)
class Sighting:
    landmark: "Landmark"
    mask: NDArray[np.bool_]
    quality: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A frame, and the landmarks in it."""

    rgb: Image
    sightings: list[Sighting] = field(default_factory=list)


@dataclass(eq=False)
class Landmark:
    points: NDArray[np.float64]
    """(N, 3) in the map, from a view that is both near and recent."""
    seen_from: Pose
    range_m: float
    placed_at_s: float
    seen_at_s: float = -math.inf
    viewpoints: list[Pose] = field(default_factory=list)
    weight: float = 0.0
    log_probabilities: NDArray[np.float64] = field(default_factory=lambda: np.zeros(()))
    """Of the classifier's categories: the mean over views, weighted by their quality. So is `colours`."""
    colours: NDArray[np.float64] = field(default_factory=lambda: np.zeros(()))
    snapshot: Snapshot | None = None
    """Its best view, until that has been recognised."""
    best_quality: float = 0.0
    recognised_quality: float = 0.0
    embedding: NDArray[np.floating] | None = None
    """The image-text model's, over the views that it has been shown."""
    _embedding_weight: float = 0.0

    @cached_property
    def centre(self) -> NDArray[np.float64]:
        return self.points[:, :2].mean(axis=0)

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        return softmax(self.log_probabilities)

    def distance_from(self, places: np.ndarray) -> NDArray[np.float64]:
        """Over the floor, from (N, 2) places."""
        return cdist(places, self.points[:, :2]).min(axis=1)

    def add_embedding(self, embedding: NDArray[np.floating], quality: float) -> None:
        self._embedding_weight += quality**2
        before = embedding if self.embedding is None else self.embedding
        self.embedding = before + (embedding - before) * quality**2 / self._embedding_weight
        self.recognised_quality = max(self.recognised_quality, quality)

    def add_view(
        self, detection: Detection, points: NDArray[np.float64], snapshot: Snapshot, pose: Pose, time_s: float
    ) -> None:
        segment, quality = detection.segment, detection.segment.quality
        self.weight += quality**2
        share = quality**2 / self.weight
        logs = np.maximum(detection.log_probabilities, _LEAST_LOG)
        self.log_probabilities = self.log_probabilities + share * (logs - self.log_probabilities)
        self.probabilities = softmax(self.log_probabilities)
        self.colours = self.colours + share * (detection.colours - self.colours)
        nearer = segment.range_m < 1.2 * self.range_m or time_s - self.placed_at_s > _STALE_S
        # Of two segments in one frame, the larger comes first.
        if nearer and time_s > self.seen_at_s:
            self.points, self.seen_from, self.range_m, self.placed_at_s = points, pose, segment.range_m, time_s
            self.centre = points[:, :2].mean(axis=0)
        if all(math.dist(pose[:2], other[:2]) > _NEW_VIEWPOINT_M for other in self.viewpoints):
            self.viewpoints.append(pose)
        snapshot.sightings.append(Sighting(self, segment.mask, quality))
        if quality > self.best_quality:
            self.snapshot, self.best_quality = snapshot, quality
        self.seen_at_s = time_s


def associate(
    landmarks: list[Landmark], detection: Detection, snapshot: Snapshot, pose: Pose, time_s: float, depth_error: float
) -> None:
    """Adds a view to the landmark that it shows, which may be a new one. `depth_error` is a share of the range."""
    segment = detection.segment
    points, best, best_score = to_map(segment.points, pose), None, 0.0
    roots = np.exp(detection.log_probabilities / 2)
    centres = np.array([landmark.centre for landmark in landmarks]).reshape(-1, 2)
    for index in np.flatnonzero(np.linalg.norm(centres - points[:, :2].mean(axis=0), axis=1) < 2.0):
        landmark = landmarks[index]
        gaps = cdist(points, landmark.points)
        gap_m = min(gaps.min(axis=0).mean(), gaps.min(axis=1).mean())
        nearness = 1 - gap_m / (2 * _NEAR_M + depth_error * max(segment.range_m, landmark.range_m))
        likeness = roots @ np.sqrt(landmark.probabilities)
        # A view from elsewhere may be named otherwise. In the very same place it is the same object, and a correction.
        same_place = gap_m < _NEAR_M and landmark.seen_at_s < time_s
        score = nearness * (0.2 + likeness) if likeness > _ALIKE or same_place else 0.0
        if score > best_score:
            best, best_score = landmark, score
    if best is None:
        landmarks.append(best := Landmark(points, pose, segment.range_m, time_s))
    best.add_view(detection, points, snapshot, pose, time_s)
