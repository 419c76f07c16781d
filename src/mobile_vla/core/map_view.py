"""What a policy that builds a map shows of it, for people."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.motion import Pose

UNKNOWN, FREE, OBSTACLE = range(3)


@dataclass(frozen=True)
class Candidate:
    """Something that may be the goal."""

    x: float
    y: float
    probability: float
    state: Literal["possible", "confirmed", "rejected"]


@dataclass(frozen=True, eq=False)
class MapView:
    """Places are in metres, in the map's own frame."""

    cells: NDArray[np.uint8]
    """UNKNOWN, FREE or OBSTACLE. The centre of `cells[i, j]` is `origin + (i + 0.5, j + 0.5) * cell_m`."""
    origin: tuple[float, float]
    cell_m: float
    pose: Pose
    """Where the policy believes that the robot is."""
    path: tuple[tuple[float, float], ...] = ()
    """The way that it plans to go."""
    candidates: tuple[Candidate, ...] = ()
