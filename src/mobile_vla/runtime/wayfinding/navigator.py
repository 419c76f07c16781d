"""Progress along a route. In each room it looks round, picks the doorway or the goal, and goes there."""

import math

import numpy as np

from mobile_vla.core.commands import Command
from mobile_vla.core.motion import Pose, Twist, wrap_angle
from mobile_vla.core.routes import Route
from mobile_vla.runtime.wayfinding.memory import Mark, updated_obstacles
from mobile_vla.runtime.wayfinding.sighting import Places, Sighting, heading_of, place_of, seen_from
from mobile_vla.runtime.wayfinding.steering import steer, turn_by
from mobile_vla.runtime.wayfinding.visit import Visit

_ALL_ROUND, _BOTH_SIDES = np.radians(range(45, 360, 45)), np.radians([45, 90, -45, -90])
_LOOKED_RAD = math.radians(12)
_MOST_SEARCHES, _MOST_COMMANDS = 3, 80
"""In one room."""
_BEFORE_M, _BEYOND_M, _COMMITTED_M = 0.8, 0.7, 0.6
"""From a doorway: where it lines up, where it is in the next room, and within which it keeps to its choice."""
_STOP_AT_M, _NEAR_ENOUGH_M, _OUTLINE_M = 0.42, 0.08, 0.35
_NOSE = 0.9
"""A robot with its camera ahead is longer than a disc, and stops sooner by this share of that distance."""
_VANTAGE_M, _ROOM_M = 0.6, 4.0


class Navigator:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._visit: Visit | None = None
        self._chosen: Mark | None = None
        self._obstacles: Places = np.zeros(0, complex)
        self._looks: list[float] = []
        """The headings in which it has still to look."""
        self._vantage: complex | None = None
        self._searches = self._commands = self._turns_made = 0
        self._nose_m = 0.0

    @property
    def doing(self) -> str:
        """The step of the route that it is at."""
        return self._route.steps()[self._visit.number if self._visit else 0]

    def decide(self, sighting: Sighting, eye: Pose, pose: Pose, camera_ahead_m: float = 0.0) -> Command | None:
        """The robot was at `eye` for the frame, and will be at `pose` for the command. None if it finds no way."""
        visit = self._visit or self._enter(Visit(self._route, 0, eye))
        eye, self._nose_m = eye.advanced(Twist(camera_ahead_m), 1.0), _NOSE * max(camera_ahead_m, 0)
        seen = sighting.placed(eye)
        if self._chosen and self._off(visit, pose).real > _BEYOND_M:
            visit = self._enter(Visit(self._route, visit.number + 1, visit.passage(self._chosen), visit.walls))
        self._obstacles = updated_obstacles(self._obstacles, seen.obstacles, eye)
        visit.remember(seen, eye)
        while self._looks and self._vantage is None and abs(wrap_angle(self._looks[0] - pose.yaw)) < _LOOKED_RAD:
            self._looks.pop(0)
        off = self._off(visit, pose)
        if off.real < 0 and abs(off) > _COMMITTED_M:
            self._chosen = visit.choose(self._chosen, looked_round=not self._looks)
        self._commands += 1
        if self._chosen is None:
            command = self._search(pose)
        else:
            command = (
                self._go_through(visit, self._chosen, pose) if visit.exit else self._approach(self._chosen.place, pose)
            )
        return command if self._commands <= _MOST_COMMANDS or command == Command("stop") else None

    def _enter(self, visit: Visit) -> Visit:
        side = -1 if visit.exit and visit.exit.direction == "right" else 1
        self._looks = (visit.origin.yaw + side * (_BOTH_SIDES if visit.number else _ALL_ROUND)).tolist()
        self._visit, self._chosen, self._vantage, self._searches, self._commands = visit, None, None, 1, 0
        return visit

    def _off(self, visit: Visit, pose: Pose) -> complex:
        """The robot, seen from the doorway that it makes for. With none, it is far before any."""
        if not (visit.exit and self._chosen):
            return complex(-math.inf)
        return complex(seen_from(visit.passage(self._chosen), place_of(pose)))

    def _approach(self, goal: complex, pose: Pose) -> Command:
        """The goal's own outline says when to stop, and is not steered round."""
        own, here = abs(self._obstacles - goal) < _OUTLINE_M, place_of(pose)
        left = float(abs(self._obstacles[own] - here).min(initial=abs(goal - here))) - _STOP_AT_M - self._nose_m
        if left < _NEAR_ENOUGH_M:
            return Command("stop")
        return self._steer(here + left * (goal - here) / abs(goal - here), self._obstacles[~own], pose)

    def _go_through(self, visit: Visit, doorway: Mark, pose: Pose) -> Command:
        """It aims at the doorway's axis, and the nearer it is to that, the farther along."""
        off = self._off(visit, pose)
        along = min(max(off.real + 1.3 - 2.5 * abs(off.imag), -_BEFORE_M), _BEYOND_M + 0.3)
        return self._steer(doorway.place + heading_of(visit.passage(doorway)) * along, self._obstacles, pose)

    def _search(self, pose: Pose) -> Command | None:
        """After looking in vain, it moves towards the most open floor that it has seen, and looks all round."""
        here = place_of(pose)
        if not self._looks:
            if self._searches == _MOST_SEARCHES:
                return None
            near = self._obstacles[abs(self._obstacles - here) < _ROOM_M]
            self._vantage = complex(np.average(near, weights=abs(near - here) ** 2)) if len(near) else here
            self._searches, self._looks = self._searches + 1, (pose.yaw + _ALL_ROUND).tolist()
        if self._vantage is not None and abs(self._vantage - here) > _VANTAGE_M:
            return self._steer(self._vantage, self._obstacles, pose)
        self._vantage = None
        return turn_by(wrap_angle(self._looks[0] - pose.yaw))

    def _steer(self, aim: complex, obstacles: Places, pose: Pose) -> Command:
        command = steer(complex(seen_from(pose, aim)), seen_from(pose, obstacles), self._turns_made, self._nose_m)
        self._turns_made = self._turns_made + 1 if command.kind == "turn" else 0
        return command
