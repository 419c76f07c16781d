"""The skill of going to a named object: explore, look closer at what may be it, and go to what is."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mobile_vla.core.body import Body
from mobile_vla.core.map_view import Candidate
from mobile_vla.core.motion import STOP, Pose, Twist, wrap_angle
from mobile_vla.policies.navigator.goal import Goal
from mobile_vla.policies.navigator.mapping.landmarks import Landmark
from mobile_vla.policies.navigator.mapping.memory import Map
from mobile_vla.policies.navigator.planning.driver import Driver
from mobile_vla.policies.navigator.planning.routes import Routes
from mobile_vla.policies.navigator.planning.viewpoints import Sight, mark_looked, next_view

GIVE_UP_S = 280.0
_LOOK_AGAIN_WITHIN_S = 100.0
_SURE, _ENOUGH = 0.7, 0.35
"""The probability at which a landmark is taken for the goal: early in a search, and when little is left to see."""
_PATIENCE_S = (30.0, 130.0)
"""Between these times the one falls to the other."""
_WORTH_A_LOOK = 0.15
_STOP_M, _WITHIN_REACH_M = 0.55, 0.85
"""From the robot's centre to the object: where it aims to stop, and the farthest that is still an arrival."""
_NEAR_VIEW_M = 2.3
_UNSEEN = 0.3
"""What is left of a landmark's probability each time that it is looked for and not found."""
_PUT_OFF_S = 25.0
_RETHINK_STEPS = 4


@dataclass(frozen=True)
class Situation:
    routes: Routes
    pose: Pose
    body: Body
    sight: Sight
    perceived: bool
    """Whether the present frame has been through the backbone."""
    recognised: bool
    """Whether the image-text model has nothing left to say."""

    @property
    def settled(self) -> bool:
        return self.perceived and self.recognised


@dataclass(frozen=True)
class Move:
    twist: Twist
    label: str
    target: Pose | None = None
    ending: Literal["arrived", "gave up"] | None = None
    confidence: float | None = None
    looking: bool = False
    """The next frame is one to perceive."""


@dataclass
class _Record:
    """What this search has learned of a landmark."""

    inspections: int = 0
    misses: int = 0
    setbacks: int = 0
    put_off_until_s: float = -math.inf


class ObjectSearch:
    def __init__(self, goal: Goal, world: Map) -> None:
        self._goal, self._map, self._driver = goal, world, Driver()
        self._began_s = world.time_s
        self._records: dict[Landmark, _Record] = defaultdict(_Record)
        self._chances: dict[Landmark, float] = {}
        self._pursued: Landmark | None = None
        self._stand: Pose | None = None
        self._view: Pose | None = None
        self._view_age = 0
        self._explored = False
        self._looked_again = False

    def update(self, landmarks: list[Landmark]) -> None:
        """With those of which something new is known."""
        for landmark in landmarks:
            self._chances[landmark] = self._goal.probability(landmark)

    def chance(self, landmark: Landmark) -> float:
        return self._chances[landmark] * _UNSEEN ** self._records[landmark].misses

    def candidates(self) -> tuple[Candidate, ...]:
        return tuple(
            Candidate(*landmark.centre.tolist(), self.chance(landmark), self._state(landmark))
            for landmark, chance in self._chances.items()
            if chance >= _WORTH_A_LOOK or self._records[landmark].inspections
        )

    def step(self, now: Situation) -> Move:
        if self._map.time_s - self._began_s > GIVE_UP_S:
            return Move(STOP, f"found no {self._goal.name} in {GIVE_UP_S:g} s", ending="gave up")
        backing = self._driver.recover(now.routes, now.pose, now.body)
        if self._driver.stuck:
            self._abandon(now)
        move = Move(backing, "backing out") if backing else self._decide(now)
        if move.twist != STOP or not move.looking:
            self._driver.record(now.pose, move.twist)
        return move

    def _decide(self, now: Situation) -> Move:
        while landmark := self._choose(now):
            if move := self._pursue(landmark, now):
                return move
        if move := self._explore(now):
            return move
        if not now.settled:
            return Move(STOP, "looking", looking=True)
        if not self._explored:
            self._explored = True
            for record in self._records.values():
                record.put_off_until_s = -math.inf
            return self._decide(now)
        if not self._looked_again and self._map.time_s - self._began_s < _LOOK_AGAIN_WITHIN_S:
            # A doorway may have been closed by an obstacle that was never there, or the goal seen from a bad side.
            self._looked_again, self._explored = True, False
            self._map.grid.doubt()
            return Move(STOP, "looking again", looking=True)
        if any(self.chance(landmark) >= _ENOUGH for landmark in self._chances):
            return Move(STOP, f"saw what may be the {self._goal.name}, and found no way to it", ending="gave up")
        return Move(STOP, f"looked everywhere that it can reach, and found no {self._goal.name}", ending="gave up")

    def _needed(self) -> float:
        elapsed_s = self._map.time_s - self._began_s
        return _ENOUGH if self._explored else float(np.interp(elapsed_s, _PATIENCE_S, (_SURE, _ENOUGH)))

    def _verified(self, landmark: Landmark) -> bool:
        """Seen from near by, and from more than one place, and put to the image-text model."""
        seen_well = len(landmark.viewpoints) > 1 and landmark.range_m < _NEAR_VIEW_M
        return landmark.embedding is not None and (seen_well or self._records[landmark].inspections > 0)

    def _state(self, landmark: Landmark) -> Literal["possible", "confirmed", "rejected"]:
        if self._verified(landmark) and self.chance(landmark) >= self._needed():
            return "confirmed"
        return "rejected" if self._records[landmark].inspections and self.chance(landmark) < _ENOUGH else "possible"

    def _choose(self, now: Situation) -> Landmark | None:
        best, best_worth = None, 0.0
        for landmark, seen_chance in self._chances.items():
            if seen_chance < _WORTH_A_LOOK or self._records[landmark].put_off_until_s > self._map.time_s:
                continue
            chance, pursued = self.chance(landmark), landmark is self._pursued
            accepted = self._verified(landmark) and chance >= self._needed() * (0.8 if pursued else 1)
            well_seen = self._verified(landmark) and landmark.recognised_quality > 0.5
            doubtful = not self._records[landmark].inspections and not well_seen
            distance_m = math.dist(landmark.centre, now.pose[:2])
            if accepted or (
                doubtful and chance >= _WORTH_A_LOOK * (1 if pursued or self._explored else 1 + distance_m / 4)
            ):
                worth = chance**2 * (1 + accepted) * (1.5 if pursued else 1) / (4 + distance_m)
                if worth > best_worth:
                    best, best_worth = landmark, worth
        if best is not self._pursued:
            self._pursued, self._stand = best, None
        return best

    def _pursue(self, landmark: Landmark, now: Situation) -> Move | None:
        """None when that has changed what is known of it, so that the choice must be made again."""
        record, chance, name = self._records[landmark], self.chance(landmark), self._goal.name
        arriving = self._verified(landmark) and chance >= 0.8 * self._needed()
        stop_m = max(_STOP_M, now.body.radius_m + 0.2)
        stand_off_m = stop_m if arriving else _viewing_distance(landmark, now.sight)
        self._stand = _standing_place(landmark, stand_off_m, arriving, now, self._stand)
        gap_m = landmark.distance_from(np.array([now.pose[:2]]))[0]
        within_m = 0.3 if gap_m < stand_off_m + 0.08 else 0.1
        x, y = landmark.centre
        target = self._stand._replace(yaw=now.pose.yaw + now.pose.bearing_to(x, y))
        if twist := self._driver.towards(now.routes, now.pose, now.body, target, within_m, 0.2):
            label = f"going to the {name}" if arriving else f"checking what may be the {name}"
            return Move(twist, label, target, confidence=chance)
        if not now.settled:
            return Move(STOP, f"looking at what may be the {name}", confidence=chance, looking=True)
        if arriving and gap_m <= max(_WITHIN_REACH_M, stop_m + 0.15):
            return Move(STOP, f"arrived at the {name}", ending="arrived", confidence=chance)
        if arriving or gap_m > stand_off_m + 1.2:
            self._put_off(landmark)
        else:
            record.inspections += 1
            record.misses += self._map.time_s - landmark.seen_at_s > 2.0
        return None

    def _put_off(self, landmark: Landmark) -> None:
        """Exploring may yet open a way to it."""
        record = self._records[landmark]
        record.setbacks += 1
        record.put_off_until_s = self._map.time_s + _PUT_OFF_S * record.setbacks

    def _abandon(self, now: Situation) -> None:
        if self._pursued:
            self._put_off(self._pursued)
        elif self._view:
            mark_looked(self._map.grid, now.routes, self._view, now.sight, unknown_too=True)
        self._view = None

    def _explore(self, now: Situation) -> Move | None:
        grid, self._view_age = self._map.grid, self._view_age + 1
        if self._view and not np.isfinite(now.routes.costs[tuple(grid.cell(self._view[:2]))]):
            self._view = None
        while True:
            if self._view is None or self._view_age >= _RETHINK_STEPS:
                self._view, self._view_age = next_view(now.routes, now.pose, now.sight, self._promise, self._view), 0
            if self._view is None:
                return None
            if twist := self._driver.towards(now.routes, now.pose, now.body, self._view, 0.25, 0.35):
                there = (
                    math.dist(now.pose[:2], self._view[:2]) < 0.3
                    and abs(wrap_angle(self._view.yaw - now.pose.yaw)) < 0.7
                )
                return Move(twist, f"searching for the {self._goal.name}", self._view, looking=there)
            if not now.perceived:
                return Move(STOP, "looking", looking=True)
            mark_looked(grid, now.routes, self._view, now.sight, unknown_too=True)
            self._view = None

    def _promise(self, places: np.ndarray) -> np.ndarray:
        """Above 1 near the furniture of the goal's rooms, and near what may be the goal but could not be reached."""
        landmarks = list(self._chances)
        if not landmarks:
            return np.ones(len(places))
        centres = np.array([landmark.centre for landmark in landmarks])
        nearness = np.exp(-((places[:, None] - centres) ** 2).sum(axis=2) / 4.0)
        weights = nearness * [min(landmark.best_quality, 0.5) for landmark in landmarks]
        affinity = weights @ [self._goal.affinity(landmark) for landmark in landmarks] / (weights.sum(axis=1) + 0.3)
        unreached = [self.chance(landmark) * bool(self._records[landmark].setbacks) for landmark in landmarks]
        return np.exp(1.2 * affinity) * (1 + 2 * (nearness * unreached).max(axis=1))


def _viewing_distance(landmark: Landmark, sight: Sight) -> float:
    size_m = np.ptp(landmark.points, axis=0).max()
    return float(np.clip(1.2 * size_m / math.tan(sight.half_fov), 0.9, 1.8))


def _standing_place(landmark: Landmark, stand_off_m: float, arriving: bool, now: Situation, last: Pose | None) -> Pose:
    """At that distance, and on the side from which it was seen, since the other may be beyond a wall."""
    routes = now.routes
    cells = np.vstack([routes.cells, routes.grid.cell(now.pose[:2])])
    places = routes.grid.centre(cells)
    rough = np.linalg.norm(places - landmark.centre, axis=1)
    near = rough < max(rough.min(), stand_off_m) + 1.5
    cells, places, rough = cells[near], places[near], rough[near]
    excess = landmark.distance_from(places) - stand_off_m
    seen_along = np.subtract(landmark.seen_from[:2], landmark.centre)
    alignment = (places - landmark.centre) @ seen_along / (rough * np.linalg.norm(seen_along) + 1e-6)
    penalties = 4 * np.maximum(excess, 0) + np.maximum(-excess, 0) + 0.12 * routes.costs[tuple(cells.T)]
    penalties += 4 * np.maximum(0.2 - alignment, 0) + (0.3 if arriving else 1.5) * (1 - alignment)
    if last is not None:
        penalties += 0.3 * np.minimum(np.linalg.norm(places - last[:2], axis=1), 1)
    return Pose(*places[penalties.argmin()].tolist())
