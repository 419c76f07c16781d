"""Progress along a route. In each room it looks round, picks the doorway or the goal, and goes there."""

import cmath
import math

import numpy as np

from mobile_vla.core.commands import Command
from mobile_vla.core.motion import Pose, wrap_angle
from mobile_vla.core.routes import Exit, Route
from mobile_vla.runtime.wayfinding.memory import Mark, update_marks, updated_obstacles
from mobile_vla.runtime.wayfinding.sighting import Places, Sighting, heading_of, place_of, seen_from
from mobile_vla.runtime.wayfinding.steering import steer, turn_by

_BEARINGS = {"ahead": 1 + 0j, "left": 1j, "behind": -1 + 0j, "right": -1j}
_ALL_ROUND, _BOTH_SIDES = np.radians(range(45, 360, 45)), np.radians([45, 90, 0, -45, -90])
_LOOKED_RAD = math.radians(12)
_SEARCHES = 3
_SURE, _POSSIBLE = 0.6, 0.1
_BEFORE_M, _BEYOND_M, _COMMITTED_M = 0.8, 0.7, 0.9
_BESIDE_M = 1.6
_STOP_AT_M = 0.62


class _Visit:
    """What is known of the present room, and where it has still to look."""

    def __init__(self, route: Route, number: int, origin: Pose) -> None:
        self.number, self.origin = number, origin
        """Where it started, or else the doorway that it came in by."""
        self.exit = route.exits[number] if number < len(route.exits) else None
        self.named = self.exit.landmark if self.exit else route.goal
        self.doorways: list[Mark] = []
        self.things: list[Mark] = []
        self.chosen: Mark | None = None
        side = -1 if self.exit and self.exit.direction == "right" else 1
        self.looks: list[float] = (origin.yaw + side * (_BOTH_SIDES if number else _ALL_ROUND)).tolist()
        self.searches = 1
        self.vantage: complex | None = None

    @property
    def thing(self) -> Mark | None:
        return max(self.things, key=lambda mark: mark.peak + mark.evidence / 4, default=None)


class Navigator:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._visit: _Visit | None = None
        self._obstacles: Places = np.zeros(0, complex)
        self._walls, self._turns_made = 0j, 0

    def decide(self, sighting: Sighting, eye: Pose, pose: Pose) -> Command | None:
        """The frame was taken at `eye`, and the command will start at `pose`. None if it cannot find the way."""
        self._visit = visit = self._visit or _Visit(self._route, 0, eye)
        if visit.exit and visit.chosen and seen_from(self._passage(visit.chosen), place_of(pose)).real > _BEYOND_M:
            self._visit = visit = _Visit(self._route, visit.number + 1, self._passage(visit.chosen))
        self._remember(visit, sighting, eye)
        if not self._is_committed(visit, pose):
            visit.chosen = self._best_doorway(visit, visit.exit) if visit.exit else self._goal(visit)
        if visit.chosen is None:
            return self._search(visit, pose)
        if visit.exit:
            passage = self._passage(visit.chosen)
            off = complex(seen_from(passage, place_of(pose)))
            # It aims at the doorway's axis, and the nearer it is to that, the farther along.
            along = min(max(off.real + 1.3 - 2.5 * abs(off.imag), -_BEFORE_M), _BEYOND_M + 0.3)
            return self._steer(place_of(passage) + heading_of(passage) * along, pose)
        sight = visit.chosen.place - place_of(pose)
        if abs(sight) < _STOP_AT_M + 0.1:
            return Command("stop")
        return self._steer(visit.chosen.place - _STOP_AT_M * sight / abs(sight), pose)

    def _remember(self, visit: _Visit, sighting: Sighting, eye: Pose) -> None:
        view, seen = float(abs(np.angle(sighting.obstacles)).max()), sighting.placed(eye)
        self._obstacles = updated_obstacles(self._obstacles, seen.obstacles, eye)
        self._walls = 0.95 * self._walls + seen.walls
        if not (visit.exit and self._is_committed(visit, eye)):
            update_marks(visit.doorways, seen.doorway, seen.doorway_at, seen.doorway_through, eye, view)
        if visit.named:
            update_marks(visit.things, seen.shows(visit.named), seen.obstacles, 0 * seen.obstacles, eye, view)

    def _is_committed(self, visit: _Visit, pose: Pose) -> bool:
        """So near a doorway, the picture no longer shows it."""
        if not (visit.exit and visit.chosen):
            return False
        off = seen_from(self._passage(visit.chosen), place_of(pose))
        return bool(off.real > 0 or abs(off) < _COMMITTED_M / 1.5)

    def _passage(self, doorway: Mark) -> Pose:
        """At its middle, facing through it, square to the walls."""
        yaw = cmath.phase(doorway.through)
        yaw += wrap_angle(cmath.phase(self._walls) - 4 * yaw) / 4
        return Pose(doorway.place.real, doorway.place.imag, yaw)

    def _goal(self, visit: _Visit) -> Mark | None:
        thing = visit.thing
        return thing if thing and thing.peak > (_SURE if visit.looks and not visit.chosen else _POSSIBLE) else None

    def _best_doorway(self, visit: _Visit, told: Exit) -> Mark | None:
        """None while one that fits better may be found."""
        fits = {each: self._fit(visit, told, each) for each in visit.doorways if each.peak > 2 * _POSSIBLE}
        if visit.number:
            fits = {each: fit for each, fit in fits.items() if abs(each.place - place_of(visit.origin)) > 0.9}
        if not fits:
            return None
        best = max(fits, key=lambda each: fits[each] + 0.5 * min(each.evidence, 1.5) + 0.3 * (each is visit.chosen))
        sure = fits[best] > 0.8 and best.peak > _SURE and best.evidence > 1
        return best if sure or visit.chosen or not visit.looks else None

    def _fit(self, visit: _Visit, told: Exit, doorway: Mark) -> float:
        """Up to 1, for a doorway that is just as it was told."""
        fits = []
        if told.direction:
            sight = complex(seen_from(visit.origin, doorway.place))
            if visit.number:  # Whoever enters a room names a doorway by its wall.
                opposite = abs(wrap_angle(self._passage(doorway).yaw - visit.origin.yaw)) < math.pi / 4
                sight = 1 if opposite else 1j * math.copysign(1, sight.imag)
            fits.append(math.cos(cmath.phase(sight / _BEARINGS[told.direction])))
        if told.landmark:
            thing = visit.thing
            away = abs(thing.place - doorway.place) if thing and thing.peak > _POSSIBLE else None
            fits.append(0.0 if away is None else max(min(0.8 + _BESIDE_M - away, 1 - away / 20), -away / 4))
        return sum(fits) / len(fits) if fits else 1.0

    def _search(self, visit: _Visit, pose: Pose) -> Command | None:
        """After looking in vain, it moves to the middle of the floor that it has seen, and looks all round."""
        while visit.looks and visit.vantage is None and abs(wrap_angle(visit.looks[0] - pose.yaw)) < _LOOKED_RAD:
            visit.looks.pop(0)
            if not visit.looks and (
                found := self._best_doorway(visit, visit.exit) if visit.exit else self._goal(visit)
            ):
                visit.chosen = found
                return turn_by(wrap_angle(cmath.phase(found.place - place_of(pose)) - pose.yaw) or _LOOKED_RAD)
        if not visit.looks:
            if visit.searches == _SEARCHES:
                return None
            near = self._obstacles[abs(self._obstacles - place_of(pose)) < 4]
            weights = abs(near - place_of(pose)) ** 2
            visit.vantage = complex(np.average(near, weights=weights)) if len(near) else place_of(pose)
            visit.searches, visit.looks = visit.searches + 1, (pose.yaw + _ALL_ROUND).tolist()
        if visit.vantage is not None and abs(visit.vantage - place_of(pose)) > 0.6:
            return self._steer(visit.vantage, pose)
        visit.vantage = None
        return turn_by(wrap_angle(visit.looks[0] - pose.yaw) or _LOOKED_RAD)

    def _steer(self, aim: complex, pose: Pose) -> Command:
        command = steer(complex(seen_from(pose, aim)), seen_from(pose, self._obstacles), self._turns_made)
        self._turns_made = self._turns_made + 1 if command.kind == "turn" else 0
        return command
