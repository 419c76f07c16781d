"""The next move towards a place, clear of obstacles. All is in the robot's frame."""

import math

import numpy as np

from mobile_vla.core.commands import Command
from mobile_vla.runtime.wayfinding.sighting import Places, Shares

LONGEST_M, WIDEST_RAD = 0.75, math.radians(45)
_TURNS = np.radians([0, *range(7, 180, 4), *range(-7, -180, -4)])
_LEGS_M = np.array([0.5, 1.0, 1.6])
_COMFORT_M, _CROWDING_COST = 0.55, 25.0
_TURNING_COST = 0.25
"""In metres for a radian."""
_LONG_LEG_DISCOUNT = 0.95
_SHORTEST_M, _CONSIDERED_M = 0.15, 3.0


def steer(aim: complex, obstacles: Places, turns_made: int, nose_m: float = 0.0) -> Command:
    """The first leg of the cheapest path of two legs. Each turn in a row makes another dearer, or it would dither.

    `nose_m` is how much farther ahead the body reaches than a small round base's.
    """
    comfort = _COMFORT_M + nose_m / 3
    obstacles = obstacles[abs(obstacles) < min(abs(aim) + comfort + nose_m, _CONSIDERED_M)]
    turns = np.repeat(_TURNS, len(_LEGS_M))
    corners = np.tile(np.minimum(_LEGS_M, max(abs(aim), _SHORTEST_M)), len(_TURNS)) * np.exp(1j * turns)
    crowding = _crowding(0 * corners, corners + nose_m / 3 * np.exp(1j * turns), obstacles, comfort)
    costs = _LONG_LEG_DISCOUNT * abs(corners) + abs(aim - corners) + _TURNING_COST * (1 + turns_made) * abs(turns)
    costs += 0.03 * turns_made * (turns != 0) + crowding + _crowding(corners, aim, obstacles, comfort) / 2
    best = costs.argmin()
    if turns[best]:
        return turn_by(float(turns[best]))
    return Command("forward", round(min(float(abs(corners[best])), 0.4 if crowding[best] > 0.5 else LONGEST_M), 2))


def turn_by(angle: float) -> Command:
    """Or by as much of it as leaves the next frame overlapping this one."""
    degrees = max(round(math.degrees(min(abs(angle), WIDEST_RAD))), 1)
    return Command("turn", math.copysign(math.radians(degrees), angle))


def _crowding(starts: Places, ends: complex | Places, obstacles: Places, comfort: float) -> Shares:
    """For each leg. What it leads away from costs nothing, so a robot can always leave a tight place."""
    legs = (ends - starts + 1e-6)[:, None]
    relative = (obstacles - starts[:, None]) * abs(legs) / legs
    gaps = np.where(relative.real > 0, abs(relative - np.minimum(relative.real, abs(legs))), np.inf)
    return _CROWDING_COST * (comfort - gaps.min(axis=1, initial=comfort)) ** 2
