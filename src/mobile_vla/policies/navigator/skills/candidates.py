"""Which landmarks may be the goal, what a search has learned of each, and which of them to go to."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mobile_vla.core.map_view import Candidate
from mobile_vla.core.motion import Pose
from mobile_vla.policies.navigator.goal import Goal
from mobile_vla.policies.navigator.mapping.landmarks import Landmark
from mobile_vla.policies.navigator.mapping.memory import Map

_THRESHOLDS = (0.6, 0.3, 0.12)
"""The probability at which a landmark is taken for the goal, when the search's progress is 0, 1/2 and 1."""
_WORTH_A_LOOK = (0.13, 0.08, 0.05)
"""The same, for the probability at which one is inspected if it is near."""
_HYSTERESIS = 0.8
_NEAR_VIEW_M = 2.3
_GOOD_VIEW = 0.5
_MISSED = 0.3
"""What is left of a landmark's probability each time that it is looked for and not found."""
_SAME_PLACE_M = 0.6
_DEFER_S = 20.0


@dataclass
class _Record:
    inspected_from: list[Pose] = field(default_factory=list)
    missed_at_s: list[float] = field(default_factory=list)
    setbacks: int = 0
    deferred_until_s: float = -math.inf


class Candidates:
    def __init__(self, goal: Goal, world: Map) -> None:
        self._goal, self._map = goal, world
        self._records: dict[Landmark, _Record] = defaultdict(_Record)
        self._scores: dict[Landmark, float] = {}
        self._interests: dict[Landmark, float] = {}
        self.pursued: Landmark | None = None
        self.progress = 0.0
        """From 0 to 1: how little hope is left of finding a better candidate."""
        self.unexplored = 1.0
        """From 0 to 1: how much is left to explore, which comes before inspecting what is unlikely."""
        self.update(world.landmarks)

    def update(self, landmarks: Iterable[Landmark]) -> None:
        """Scores landmarks that have been seen or recognised again."""
        for landmark in landmarks:
            self._scores[landmark] = self._goal.probability(landmark)
            self._interests[landmark] = max(self._scores[landmark], 0.7 * self._goal.interest(landmark))

    def probability(self, landmark: Landmark) -> float:
        return self._scores[landmark] * self._presence(landmark)

    def accepted(self, landmark: Landmark) -> bool:
        """It is likely enough, it was seen from near by and from two places, and the image-text model agrees."""
        threshold = self._at_present(_THRESHOLDS) * (_HYSTERESIS if landmark is self.pursued else 1)
        return self._verified(landmark) and self.probability(landmark) >= max(threshold, _THRESHOLDS[-1])

    def inspected_from(self, landmark: Landmark) -> list[Pose]:
        return self._records[landmark].inspected_from

    def choose(self, pose: Pose) -> Landmark | None:
        """The one to go to or to inspect now, if any."""
        best, best_worth = None, 0.0
        least = max(self._at_present(_WORTH_A_LOOK), self.unexplored * (1 - self.progress**2) * _WORTH_A_LOOK[0])
        for landmark, interest in self._interests.items():
            if interest < _WORTH_A_LOOK[-1] or self._records[landmark].deferred_until_s > self._map.time_s:
                continue
            accepted = self.accepted(landmark)
            probability = self.probability(landmark) if accepted else interest * self._presence(landmark)
            distance_m = 0.0 if landmark is self.pursued else math.dist(landmark.centre, pose[:2])
            worth_a_look = probability >= least * (1 + distance_m / 3)
            worth = probability**2 * (1 + accepted) / (4 + distance_m)
            if (accepted or (worth_a_look and self._in_doubt(landmark))) and worth > best_worth:
                best, best_worth = landmark, worth
        self.pursued = best
        return best

    def is_still_there(self, landmark: Landmark, within_s: float) -> bool:
        """Whether anything was seen in its place so lately. If not, that counts against it."""
        since_s = self._map.time_s - within_s
        recent = [other.centre for other in self._scores if other.seen_at_s >= since_s]
        there = bool(recent) and landmark.distance_from(np.array(recent)).min() < _SAME_PLACE_M
        if not there:
            self._records[landmark].missed_at_s.append(self._map.time_s)
        return bool(there)

    def defer(self, landmark: Landmark) -> None:
        """For one that cannot be reached now. Exploring may yet open a way to it."""
        record = self._records[landmark]
        record.setbacks += 1
        record.deferred_until_s = self._map.time_s + _DEFER_S * record.setbacks

    def take_up_deferred(self) -> None:
        for record in self._records.values():
            record.deferred_until_s = -math.inf

    def any_accepted(self) -> bool:
        return any(map(self.accepted, self._scores))

    def semantic_prior(self, places: np.ndarray) -> np.ndarray:
        """For (N, 2) places: above 1 near the furniture of the goal's rooms, and near a candidate that is deferred."""
        landmarks = list(self._scores)
        if not landmarks:
            return np.ones(len(places))
        centres = np.array([landmark.centre for landmark in landmarks])
        nearness = np.exp(-((places[:, None] - centres) ** 2).sum(axis=2) / 4.0)
        weights = nearness * [min(landmark.best_quality, _GOOD_VIEW) for landmark in landmarks]
        affinity = weights @ [self._goal.affinity(landmark) for landmark in landmarks] / (weights.sum(axis=1) + 0.3)
        unreached = [self.probability(landmark) * bool(self._records[landmark].setbacks) for landmark in landmarks]
        return np.exp(1.2 * affinity) * (1 + 2 * (nearness * unreached).max(axis=1))

    def shown(self) -> tuple[Candidate, ...]:
        return tuple(
            Candidate(
                landmark.centre.item(0), landmark.centre.item(1), self.probability(landmark), self._state(landmark)
            )
            for landmark, score in self._scores.items()
            if score >= _THRESHOLDS[-1] or landmark is self.pursued or self.inspected_from(landmark)
        )

    def _presence(self, landmark: Landmark) -> float:
        return _MISSED ** sum(time_s > landmark.seen_at_s for time_s in self._records[landmark].missed_at_s)

    def _at_present(self, schedule: tuple[float, float, float]) -> float:
        return float(np.interp(self.progress, (0, 0.5, 1), schedule))

    def _verified(self, landmark: Landmark) -> bool:
        seen_well = len(landmark.viewpoints) > 1 and landmark.nearest_range_m < _NEAR_VIEW_M
        return landmark.embedding is not None and (seen_well or bool(self.inspected_from(landmark)))

    def _in_doubt(self, landmark: Landmark) -> bool:
        """Late in a search, a good view may still have been of its back, and it is worth one from another side."""
        well_seen = self._verified(landmark) and landmark.recognised_quality > _GOOD_VIEW
        looks = max(len(self.inspected_from(landmark)), well_seen)
        return looks < 1 + (self.progress >= 0.5)

    def _state(self, landmark: Landmark) -> Literal["possible", "confirmed", "rejected"]:
        if self.accepted(landmark):
            return "confirmed"
        unlikely = self.probability(landmark) < _THRESHOLDS[-1]
        return "rejected" if unlikely and self.inspected_from(landmark) else "possible"
