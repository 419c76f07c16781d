"""The objects that have been seen, whatever the goal was, each fused over its views."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax

from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose, wrap_angle
from mobile_vla.policies.navigator.mapping.grid import to_map
from mobile_vla.policies.navigator.perception.network import Detection

_NEAR_M, _REACH_M = 0.15, 0.35
_ALIKE = 0.5
"""The least Bhattacharyya coefficient between the category probabilities of two views of one object."""
_NEW_VIEWPOINT_M = 0.3
_STALENESS = 0.04
"""Odometry drifts, so each second makes an old view as poor a guide as one from so many metres further away."""
_SAME_SIDE, _BETTER_VIEW = 0.8, 1.3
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
    pose: Pose
    sightings: list[Sighting] = field(default_factory=list)


@dataclass(eq=False)
class Landmark:
    points: NDArray[np.float64]
    """(N, 3) in the map, from a view that is both near and recent."""
    seen_from: Pose
    range_m: float
    placed_at_s: float
    seen_at_s: float = -math.inf
    nearest_range_m: float = math.inf
    viewpoints: list[Pose] = field(default_factory=list)
    weight: float = 0.0
    log_probabilities: NDArray[np.float64] = field(default_factory=lambda: np.zeros(()))
    """Of the classifier's categories: the mean over views, weighted by their quality. So is `colours`."""
    colours: NDArray[np.float64] = field(default_factory=lambda: np.zeros(()))
    snapshot: Snapshot | None = None
    """The view that would add most, until it has been recognised."""
    news: float = 0.0
    """As `news_in`, for that view."""
    last_snapshot: Snapshot | None = None
    """Its newest view, likewise."""
    best_quality: float = 0.0
    recognised_quality: float = 0.0
    embedding: NDArray[np.floating] | None = None
    """The image-text model's, over the views that it has been shown."""
    _recognised: list[tuple[float, float]] = field(default_factory=list)
    """The bearing from it and the quality of each of those views."""

    @cached_property
    def centre(self) -> NDArray[np.float64]:
        return self.points[:, :2].mean(axis=0)

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        return softmax(self.log_probabilities)

    def distance_from(self, places: np.ndarray) -> NDArray[np.float64]:
        """Over the floor, from (N, 2) places."""
        return cdist(places, self.points[:, :2]).min(axis=1)

    def news_in(self, quality: float, pose: Pose) -> float:
        """How much a view would add to those that were recognised: by being better, or by showing another side."""
        side = self._side_of(pose)
        alike = [each for other, each in self._recognised if abs(wrap_angle(other - side)) < _SAME_SIDE]
        return max(quality - max(_BETTER_VIEW * max(alike, default=0), 0.5 * self.recognised_quality), 0.0)

    def _side_of(self, pose: Pose) -> float:
        return math.atan2(pose.y - self.centre[1], pose.x - self.centre[0])

    def add_embedding(self, embedding: NDArray[np.floating], quality: float, pose: Pose) -> None:
        self._recognised.append((self._side_of(pose), quality))
        weight = sum(each**2 for _, each in self._recognised)
        before = embedding if self.embedding is None else self.embedding
        self.embedding = before + (embedding - before) * quality**2 / weight
        self.recognised_quality = max(self.recognised_quality, quality)

    def add_view(self, detection: Detection, points: NDArray[np.float64], snapshot: Snapshot, time_s: float) -> None:
        segment, quality = detection.segment, detection.segment.quality
        pose = snapshot.pose
        self.weight += quality**2
        share = quality**2 / self.weight
        logs = np.maximum(detection.log_probabilities, _LEAST_LOG)
        self.log_probabilities = self.log_probabilities + share * (logs - self.log_probabilities)
        self.probabilities = softmax(self.log_probabilities)
        self.colours = self.colours + share * (detection.colours - self.colours)
        self.nearest_range_m = min(self.nearest_range_m, segment.range_m)
        nearer = segment.range_m < 1.2 * self.range_m + _STALENESS * (time_s - self.placed_at_s)
        # Of two segments in one frame, the larger comes first.
        if nearer and time_s > self.seen_at_s:
            self.points, self.seen_from, self.range_m, self.placed_at_s = points, pose, segment.range_m, time_s
            self.centre = points[:, :2].mean(axis=0)
        if all(math.dist(pose[:2], other[:2]) > _NEW_VIEWPOINT_M for other in self.viewpoints):
            self.viewpoints.append(pose)
        snapshot.sightings.append(Sighting(self, segment.mask, quality))
        self.best_quality = max(self.best_quality, quality)
        if (news := self.news_in(quality, pose)) > self.news:
            self.snapshot, self.news = snapshot, news
        self.last_snapshot = snapshot
        self.seen_at_s = time_s


def associate(
    landmarks: list[Landmark], detection: Detection, snapshot: Snapshot, time_s: float, depth_error: float
) -> None:
    """Adds a view to the landmark that it shows, which may be a new one. `depth_error` is a share of the range."""
    segment, pose = detection.segment, snapshot.pose
    points, best, best_score = to_map(segment.points, pose), None, 0.0
    roots = np.exp(detection.log_probabilities / 2)
    centres = np.array([landmark.centre for landmark in landmarks]).reshape(-1, 2)
    for index in np.flatnonzero(np.linalg.norm(centres - points[:, :2].mean(axis=0), axis=1) < 2.0):
        landmark = landmarks[index]
        gaps = cdist(points, landmark.points)
        gap_m = min(gaps.min(axis=0).mean(), gaps.min(axis=1).mean())
        nearness = 1 - gap_m / (_REACH_M + depth_error * max(segment.range_m, landmark.range_m))
        likeness = roots @ np.sqrt(landmark.probabilities)
        # A view from elsewhere may be named otherwise. In the very same place it is the same object, and a correction.
        same_place = gap_m < _NEAR_M and landmark.seen_at_s < time_s
        score = nearness * (0.2 + likeness) if likeness > _ALIKE or same_place else 0.0
        if score > best_score:
            best, best_score = landmark, score
    if best is None:
        landmarks.append(best := Landmark(points, pose, segment.range_m, time_s))
    best.add_view(detection, points, snapshot, time_s)
