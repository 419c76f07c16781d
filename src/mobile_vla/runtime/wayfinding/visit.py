"""A stay in one room: what has been seen there, and which of it the instruction means."""

import cmath
import math

import numpy as np

from mobile_vla.core.motion import Pose, wrap_angle
from mobile_vla.core.routes import BESIDE_M, Exit, Route
from mobile_vla.runtime.wayfinding.memory import Mark, update_marks
from mobile_vla.runtime.wayfinding.sighting import Sighting, seen_from

_BEARINGS = {"ahead": 1 + 0j, "left": 1j, "behind": -1 + 0j, "right": -1j}
_SURE, _POSSIBLE = 0.6, 0.15
_GOOD_FIT, _WORST_FIT = 0.8, 0.1
_SAME_DOORWAY_M = 1.4


class Visit:
    def __init__(self, route: Route, number: int, origin: Pose, walls: complex = 0j) -> None:
        """`origin` is where the robot started, or else the doorway that it came in by."""
        self.number, self.origin, self.walls = number, origin, walls
        self.exit = route.exits[number] if number < len(route.exits) else None
        """None in the last room."""
        self._named = self.exit.landmark if self.exit else route.goal
        self.doorways: list[Mark] = []
        self._things: list[Mark] = []

    def remember(self, seen: Sighting, eye: Pose) -> None:
        """`seen` is in odometry's frame."""
        view = float(abs(np.angle(seen_from(eye, seen.obstacles))).max())
        self.walls = 0.95 * self.walls + seen.walls
        if self.exit:
            update_marks(self.doorways, seen.doorway, seen.doorway_at, seen.doorway_through, eye, view)
        if self._named:
            update_marks(self._things, seen.shows(self._named), seen.obstacles, 0 * seen.obstacles, eye, view)

    def passage(self, doorway: Mark) -> Pose:
        """At its middle, facing through it, square to the walls."""
        yaw = cmath.phase(doorway.through)
        return Pose(doorway.place.real, doorway.place.imag, yaw + wrap_angle(cmath.phase(self.walls) - 4 * yaw) / 4)

    def choose(self, before: Mark | None, looked_round: bool) -> Mark | None:
        """The doorway or the goal to make for. Until it has looked round, only one of which it is sure."""
        if self.exit is None:
            thing = self._thing()
            return thing if thing and (thing.peak > _SURE or before or looked_round) else None
        fits = {each: self._fit(self.exit, each) for each in self.doorways if self._leads_on(each)}
        possible = [each for each, fit in fits.items() if fit > _WORST_FIT]
        best = max(possible, key=lambda x: fits[x] + min(x.evidence, 1.5) / 2 + 0.3 * (x is before), default=None)
        sure = best and fits[best] > _GOOD_FIT and best.peak > _SURE and best.evidence > 1
        return best if sure or before or looked_round else None

    def _thing(self) -> Mark | None:
        possible = (mark for mark in self._things if mark.peak > _POSSIBLE)
        return max(possible, key=lambda mark: mark.peak + mark.evidence / 4, default=None)

    def _leads_on(self, doorway: Mark) -> bool:
        off = complex(seen_from(self.origin, doorway.place))
        turned = abs(wrap_angle(self.passage(doorway).yaw - self.origin.yaw))
        in_line = abs(turned - math.pi / 2) > math.pi / 4
        came_by = self.number and (off.real < -1 or (in_line and abs(off) < _SAME_DOORWAY_M))
        return doorway.peak > 2 * _POSSIBLE and not came_by

    def _fit(self, told: Exit, doorway: Mark) -> float:
        """Up to 1, for a doorway that is just as it was told."""
        fits = []
        if told.direction:
            sight = complex(seen_from(self.origin, doorway.place))
            if self.number:  # Whoever enters a room names a doorway by its wall.
                opposite = abs(wrap_angle(self.passage(doorway).yaw - self.origin.yaw)) < math.pi / 4
                sight = 1 if opposite else 1j * math.copysign(1, sight.imag)
            fits.append(math.cos(cmath.phase(sight / _BEARINGS[told.direction])))
        if told.landmark:
            thing = self._thing()
            away = abs(thing.place - doorway.place) if thing else math.inf
            fits.append(max(min(_GOOD_FIT + (BESIDE_M - away) / 2, 1 - away / 20), 0))
        return sum(fits) / len(fits) if fits else 1.0
