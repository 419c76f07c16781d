"""What an instruction says of a way through a house."""

from dataclasses import dataclass
from typing import Literal

from mobile_vla.core.episode import Traits

Direction = Literal["left", "right", "ahead", "behind"]
BESIDE_M = 1.6
"""A landmark stands within this of its doorway."""


@dataclass(frozen=True)
class Exit:
    """One doorway of a room. With neither field, it is the only way on."""

    direction: Direction | None = None
    """From where the robot starts, or else as it enters the room."""
    landmark: Traits | None = None


@dataclass(frozen=True)
class Route:
    exits: tuple[Exit, ...]
    goal: Traits
    """In the room that they lead to."""
