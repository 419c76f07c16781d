"""Runs every check over a set. A new check is one function and one line in CHECKS."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress
from mobile_vla.data.audit import actions, instructions, recording
from mobile_vla.data.audit.finding import Finding
from mobile_vla.data.audit.summary import Summary, summarise
from mobile_vla.data.reading import Recordings

CHECKS = (
    actions.scripts,
    actions.imbalance,
    recording.duplicates,
    instructions.variety,
    instructions.given_away,
    actions.stops,
    recording.stalls,
    recording.timing,
    recording.provenance,
    actions.discreteness,
    actions.constant_axes,
)


@dataclass(frozen=True)
class Audit:
    episodes: int
    frames: int
    instructions: int
    units: dict[str, int]
    """Episodes in each."""
    rate_hz: float
    findings: list[Finding]


def inspect_recordings(recordings: Recordings) -> tuple[Audit, Sequence[Summary]]:
    episodes = list(progress(parallel_map(summarise, recordings), "Inspecting", recordings.expected))
    unreadable = [
        Finding("unreadable", problem.message, "Until it is mended, every command leaves it out.", (problem.name,))
        for problem in recordings.problems.values()
    ]
    audit = Audit(
        episodes=len(episodes),
        frames=sum(len(episode.actions) for episode in episodes),
        instructions=len({episode.instruction for episode in episodes} - {""}),
        units=dict(Counter(str(episode.units) for episode in episodes)),
        rate_hz=1 / float(np.median([episode.period_s for episode in episodes])),
        findings=unreadable + [finding for check in CHECKS for finding in check(episodes)],
    )
    return audit, episodes
