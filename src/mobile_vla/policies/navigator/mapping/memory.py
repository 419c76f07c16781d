"""A map: all that the navigator knows of a place. It outlasts an instruction."""

from dataclasses import dataclass, field

from mobile_vla.policies.navigator.mapping.grid import Grid
from mobile_vla.policies.navigator.mapping.landmarks import Landmark
from mobile_vla.policies.navigator.mapping.localisation import Localiser


@dataclass(eq=False)
class Map:
    """One session at a time may use it, and only while the robot's odometry runs on unbroken."""

    grid: Grid = field(default_factory=Grid)
    landmarks: list[Landmark] = field(default_factory=list)
    localiser: Localiser = field(default_factory=Localiser)
    time_s: float = 0.0
    """How long it has been built for."""
