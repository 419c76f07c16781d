from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    advice: str
    """What to record or change."""
    episodes: tuple[str, ...] = ()
    score: float | None = None
    """The share that the message quotes, from 0 to 1."""
    severity: Literal["fault", "note"] = "fault"


def about(kind: str, episodes: Iterable[str], what: str, advice: str) -> list[Finding]:
    """A finding that counts `episodes`, if there are any."""
    names = tuple(episodes)
    return (
        [Finding(kind, f"{len(names)} {'episode' if len(names) == 1 else 'episodes'} {what}.", advice, names)]
        if names
        else []
    )
