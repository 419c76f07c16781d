"""What one frame shows."""

import cmath
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import Traits
from mobile_vla.core.motion import Pose

Places = NDArray[np.complex128]
Shares = NDArray[np.float64]


def place_of(pose: Pose) -> complex:
    return complex(pose.x, pose.y)


def heading_of(pose: Pose) -> complex:
    return cmath.exp(1j * pose.yaw)


def seen_from(pose: Pose, places: complex | Places) -> Places:
    return np.asarray((places - place_of(pose)) / heading_of(pose))


@dataclass(frozen=True, eq=False)
class Sighting:
    """Each array has a value for each column of the picture, from left to right."""

    obstacles: Places
    """Where the free floor ends."""
    thing: Shares
    """The probability that what ends it is a thing in this room."""
    traits: Mapping[str, Shares]
    """The probability of each colour and each kind, for that thing."""
    doorway: Shares
    """The probability that the column looks through a doorway."""
    doorway_at: Places
    doorway_through: Places
    """Its middle, and the direction that leads through it."""
    walls: complex
    """The direction of the walls, to the fourth power, which is the same for all that meet at right angles."""

    def shows(self, named: Traits) -> Shares:
        return np.prod([self.thing, *(self.traits[name] for name in (named.colour, named.kind) if name)], axis=0)

    def placed(self, eye: Pose) -> "Sighting":
        """From the robot's frame to that of its odometry."""
        place, heading = place_of(eye), heading_of(eye)
        return replace(
            self,
            obstacles=place + heading * self.obstacles,
            doorway_at=place + heading * self.doorway_at,
            doorway_through=heading * self.doorway_through,
            walls=heading**4 * self.walls,
        )
