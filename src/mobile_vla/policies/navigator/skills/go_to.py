"""The skill of going to a named object: explore, look closer at what may be it, and go to what is."""

import numpy as np

from mobile_vla.core.motion import STOP, Pose
from mobile_vla.policies.navigator.goal import Goal
from mobile_vla.policies.navigator.mapping.landmarks import Landmark
from mobile_vla.policies.navigator.mapping.memory import Map
from mobile_vla.policies.navigator.planning.approach import is_behind_wall, standing_place, viewing_distance
from mobile_vla.policies.navigator.planning.driver import Driver
from mobile_vla.policies.navigator.skills.candidates import Candidates
from mobile_vla.policies.navigator.skills.explore import Exploration
from mobile_vla.policies.navigator.skills.situation import Move, Situation

GIVE_UP_S = 280.0
_PATIENCE_S = (25.0, 140.0)
"""Between these times a search goes from wanting a sure candidate to taking the best that it has."""
_LITTLE_LEFT_M2 = (0.7, 2.0)
"""The same, by how much the best view that is left would show."""
_LOOK_AGAIN_WITHIN_S, _SHORTEST_SEARCH_S = 90.0, 45.0
"""A search that has run out of views within the first time starts over once, and within the second, each time."""
_STOP_M, _WITHIN_REACH_M = 0.55, 0.85
"""From the robot's centre to the object: where it aims to stop, and the farthest that is still an arrival."""
_TOO_SOON_S = 15.0
_FACING = 0.2
_JUST_SEEN_S, _SEEN_ON_THE_WAY_S = 2.0, 12.0


class GoTo:
    def __init__(self, goal: Goal, world: Map) -> None:
        self._name, self._map = goal.name, world
        self._began_s = world.time_s
        self.candidates = Candidates(goal, world)
        self._driver = Driver()
        self._exploration = Exploration(self._driver, self.candidates.semantic_prior, f"searching for the {goal.name}")
        self._stand: tuple[Landmark, Pose] | None = None
        self._rounds = 1
        self._retried_in_round = 0
        self.studied: Landmark | None = None
        """The landmark that it stands and looks at. Its present view must be recognised."""

    def step(self, now: Situation) -> Move:
        elapsed_s = self._map.time_s - self._began_s
        if elapsed_s > GIVE_UP_S:
            return Move(STOP, f"found no {self._name} in {GIVE_UP_S:g} s", ending="gave up")
        self.candidates.unexplored = float(np.interp(self._exploration.most_gain_m2, _LITTLE_LEFT_M2, (0, 1)))
        # A search that runs out of views at once is more likely hemmed in than finished.
        by_area = 0.7 * (1 - self.candidates.unexplored) * (elapsed_s > _TOO_SOON_S)
        by_time = np.interp(elapsed_s, _PATIENCE_S, (0, 1))
        self.candidates.progress = float(
            max(by_time, by_area, self.candidates.progress * bool(self.candidates.pursued))
        )
        backing = self._driver.recover(now.routes)
        if self._driver.stuck and self.candidates.pursued:
            self.candidates.defer(self.candidates.pursued)
        elif self._driver.stuck:
            self._exploration.leave_view(now)
        move = Move(backing, "backing out") if backing else self._decide(now, elapsed_s)
        if move.target or backing:
            self._driver.record(now.routes.pose, move.twist)
        return move

    def _decide(self, now: Situation, elapsed_s: float) -> Move:
        if move := self._pursue_best(now) or self._exploration.step(now):
            return move
        if not now.settled:
            return Move(STOP, "looking", looking=True)
        self.candidates.progress, self.candidates.unexplored = float(elapsed_s > _TOO_SOON_S), 0.0
        if self._retried_in_round < self._rounds:
            self._retried_in_round = self._rounds
            self.candidates.take_up_deferred()
        if move := self._pursue_best(now, most_tries=20):
            return move
        if elapsed_s < (_LOOK_AGAIN_WITHIN_S if self._rounds == 1 else _SHORTEST_SEARCH_S):
            # A doorway may have been closed by an obstacle that was never there, or that has since gone.
            self._rounds += 1
            self._map.grid.doubt()
            self._exploration.start_over()
            return Move(STOP, "looking again", looking=True)
        if self.candidates.any_accepted():
            return Move(STOP, f"saw what may be the {self._name}, and found no way to it", ending="gave up")
        return Move(STOP, f"looked everywhere that it can reach, and found no {self._name}", ending="gave up")

    def _pursue_best(self, now: Situation, most_tries: int = 5) -> Move | None:
        for _ in range(most_tries):
            if (landmark := self.candidates.choose(now.routes.pose)) is None:
                break
            if move := self._pursue(landmark, now):
                return move
        return None

    def _pursue(self, landmark: Landmark, now: Situation) -> Move | None:
        """None when that has changed what is known of it, so that the choice must be made again."""
        candidates, routes, pose = self.candidates, now.routes, now.routes.pose
        probability, arriving = candidates.probability(landmark), candidates.accepted(landmark)
        stop_m = max(_STOP_M, routes.body.radius_m + 0.2)
        stand_off_m = stop_m if arriving else viewing_distance(landmark, now.sight)
        last = self._stand[1] if self._stand and self._stand[0] is landmark else None
        unlike = None if arriving else candidates.inspected_from(landmark)
        stand = standing_place(routes, landmark, stand_off_m, last, unlike)
        self._stand = landmark, stand
        gap_m = landmark.distance_from(np.array([pose[:2]]))[0]
        target = stand._replace(yaw=pose.yaw + pose.bearing_to(*landmark.centre))
        studied, self.studied = self.studied, None
        if twist := self._driver.towards(routes, target, 0.3 if gap_m < stand_off_m + 0.08 else 0.1, _FACING):
            label = f"going to the {self._name}" if arriving else f"checking what may be the {self._name}"
            return Move(twist, label, target, confidence=probability)
        if not now.settled or not (arriving or studied is landmark):
            self.studied = None if arriving else landmark
            return Move(STOP, f"looking at what may be the {self._name}", confidence=probability, looking=True)
        in_reach = gap_m <= (max(_WITHIN_REACH_M, stop_m + 0.15) if arriving else stand_off_m + 1.2)
        if not in_reach or is_behind_wall(routes, landmark, np.array([pose[:2]]))[0]:
            candidates.defer(landmark)
        elif not arriving:
            candidates.inspected_from(landmark).append(pose)
            candidates.is_still_there(landmark, _JUST_SEEN_S)
        elif candidates.is_still_there(landmark, _SEEN_ON_THE_WAY_S):
            return Move(STOP, f"arrived at the {self._name}", ending="arrived", confidence=probability)
        return None
