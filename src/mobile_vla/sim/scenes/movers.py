"""Things that move through a scene: upright boxes, each on a timetable."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.errors import InputError
from mobile_vla.sim.geometry import Footprint

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Mover:
    """By default it is the size of a person. Its sides lie along the scene's axes."""

    waypoints: tuple[tuple[float, float, float], ...]
    """(time in s, x, y). It goes straight from each to the next, and stands at the first before and the last after."""
    size_m: tuple[float, float, float] = (0.4, 0.4, 1.7)
    rgb: tuple[int, int, int] = (60, 80, 130)
    vanishes: bool = False
    """If so, it is there only from the first waypoint's time to the last's."""

    def __post_init__(self) -> None:
        times = [time_s for time_s, _, _ in self.waypoints]
        if not times or times != sorted(times) or min(self.size_m) <= 0:
            raise InputError("A mover needs a positive size, and waypoints of (time, x, y) in the order of time.")

    def at(self, time_s: float) -> "Box | None":
        times, x, y = zip(*self.waypoints, strict=True)
        if self.vanishes and not times[0] <= time_s <= times[-1]:
            return None
        place = float(np.interp(time_s, times, x)), float(np.interp(time_s, times, y))
        return Box(Footprint(*place, 0.0, self.size_m[0] / 2, self.size_m[1] / 2), self.size_m[2], self.rgb)


@dataclass(frozen=True)
class Box:
    """A mover, where it stands now."""

    footprint: Footprint
    height: float
    rgb: tuple[int, int, int]

    def hits(self, origin: Floats, rays: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """How many lengths of each of (..., 3) rays away it is, or infinity; and the axis of the face that is hit."""
        spot = self.footprint
        low = np.array([spot.x - spot.half_x, spot.y - spot.half_y, 0]) - origin
        high = np.array([spot.x + spot.half_x, spot.y + spot.half_y, self.height]) - origin
        safe = np.where(np.abs(rays) < 1e-9, 1e-9, rays)
        entering, leaving = np.minimum(low / safe, high / safe), np.maximum(low / safe, high / safe)
        enters = entering.max(axis=-1)
        return np.where((enters > 0) & (enters <= leaving.min(axis=-1)), enters, math.inf), entering.argmax(axis=-1)
