"""Footprints on the floor."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Footprint:
    """A rectangle grown by `radius`. With no half-sizes it is a disc."""

    x: float
    y: float
    yaw: float = 0.0
    half_x: float = 0.0
    half_y: float = 0.0
    radius: float = 0.0

    @property
    def reach(self) -> float:
        """The radius of the smallest disc around it."""
        return math.hypot(self.half_x, self.half_y) + self.radius

    def local(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Points in the footprint's own frame."""
        dx, dy = np.subtract(x, self.x), np.subtract(y, self.y)
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return cos * dx + sin * dy, cos * dy - sin * dx

    def distance(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """From points to the outline. Zero or less inside."""
        along, across = self.local(x, y)
        outside = np.maximum(np.abs(along) - self.half_x, 0), np.maximum(np.abs(across) - self.half_y, 0)
        return np.hypot(*outside) - self.radius

    def outline(self, margin: float = 0.0) -> list[tuple[float, float]]:
        """Points around it, `margin` outside."""
        points = []
        for quarter, (along, across) in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)]):
            corner = complex(along * self.half_x, across * self.half_y)
            arc = corner + (self.radius + margin) * np.exp(0.5j * math.pi * (quarter + np.linspace(0, 1, 9)))
            points += list(complex(self.x, self.y) + arc * np.exp(1j * self.yaw))
        return [(point.real, point.imag) for point in points]
