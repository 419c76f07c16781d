"""The way that the target of `follow` goes."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

WANDER_SPEED = 0.3
WANDER_S = 35.0
FOLLOWING_RADIUS, FOLLOWING_SHARE = 2.0, 0.8
_STEP_M = 0.05
_TIGHTEST_M = 1.0
"""The radius of its sharpest bend."""


@dataclass(frozen=True, eq=False)
class Wander:
    places: NDArray[np.complex128]
    """x + iy, evenly spaced over WANDER_S."""

    def at(self, time_s: ArrayLike) -> NDArray[np.complex128]:
        """It stays where its way ends."""
        return np.interp(np.asarray(time_s), np.linspace(0, WANDER_S, len(self.places)), self.places)

    def halted(self, time_s: float) -> "Wander":
        """The same way, as far as it has got by then."""
        return Wander(self.at(np.linspace(0, WANDER_S, len(self.places)).clip(max=time_s)))

    def share_near_one_place(self, radius: float) -> float:
        """The most of its way that any one place has within `radius`, to about a hundredth."""
        x, y = (np.arange(axis.min(), axis.max() + 0.1, 0.1) for axis in (self.places.real, self.places.imag))
        return float((abs((x[:, None] + 1j * y)[..., None] - self.places[::2]) <= radius).mean(axis=2).max())


def draw_wander(half_x: float, half_y: float, rng: Generator) -> Wander | None:
    """It makes for one random place after another. None if a bend would take it beyond `±half_x` by `±half_y`."""

    def somewhere() -> complex:
        return complex(*rng.uniform(-0.8, 0.8, 2) * (half_x, half_y))

    places, aim, heading = [somewhere()], somewhere(), rng.uniform(-math.pi, math.pi)
    for _ in range(round(WANDER_SPEED * WANDER_S / _STEP_M)):
        while abs(aim - places[-1]) < 1.5 * _TIGHTEST_M:
            aim = somewhere()
        off = cmath.phase((aim - places[-1]) / cmath.exp(1j * heading))
        heading += min(max(off, -1), 1) * _STEP_M / _TIGHTEST_M
        places.append(places[-1] + cmath.rect(_STEP_M, heading))
        if abs(places[-1].real) > half_x or abs(places[-1].imag) > half_y:
            return None
    return Wander(np.array(places))
