"""What an instruction says of a way through a house."""

import re
from dataclasses import dataclass
from typing import Literal

from mobile_vla.core.episode import Traits
from mobile_vla.core.errors import UnreadableInstruction

Direction = Literal["left", "right", "ahead", "behind"]
BESIDE_M = 1.6
"""A landmark stands within this of its doorway."""
_BEYOND_A_LIST = re.compile(
    r"\b(no|not|never|\w+n['\u2019]t|dont|avoid|except|instead|without|unless|if|or|watch out|careful|about to|stop now"
    r"|before|after (?!hav)\w+ing|twice|times"
    r"|(two|three|four|first|second|third|last) (door|opening|room)\w*|(second|third) (left|right))\b|\b(stop|halt)!",
    re.IGNORECASE,
)


def check_plain(instruction: str) -> None:
    """A route is a list of doorways in their order. Words that forbid, warn, count or reorder would be misread."""
    if found := _BEYOND_A_LIST.search(instruction):
        raise UnreadableInstruction(
            f"This policy would misread {found[0]!r}. Say only where to go: each doorway in its turn, then the goal."
        )


def _name(thing: Traits) -> str:
    return " ".join(filter(None, ["the", thing.colour, thing.kind or "thing"]))


@dataclass(frozen=True)
class Exit:
    """One doorway of a room. With neither field, it is the only way on."""

    direction: Direction | None = None
    """From where the robot starts, or else as it enters the room."""
    landmark: Traits | None = None

    def __str__(self) -> str:
        words = " ".join(filter(None, [self.direction, f"by {_name(self.landmark)}" if self.landmark else None]))
        return f"doorway {words}" if words else "the only doorway"


@dataclass(frozen=True)
class Route:
    exits: tuple[Exit, ...]
    goal: Traits
    """In the room that they lead to."""

    def steps(self) -> list[str]:
        return [*map(str, self.exits), f"to {_name(self.goal)}"]

    def __str__(self) -> str:
        return "; ".join(self.steps())
