"""Training and validation sets that share nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.settings import Settings

GAP_S = 1.0
"""Left out before the held-out end of a single recording, because neighbouring frames are nearly equal."""


class Span(Settings):
    """Frames `start` to `stop - 1` of the named episode."""

    episode: str
    start: int
    stop: int


class Split(Settings):
    training: tuple[Span, ...]
    validation: tuple[Span, ...]


@dataclass(frozen=True)
class Entry:
    """What splitting needs to know of an episode. Episodes of one `group` stay on one side."""

    name: str
    frames: int
    period_s: float
    group: str

    @staticmethod
    def of(episode: Episode, content: str) -> "Entry":
        """`content` is a digest of the frames, which keeps copies of a recording together."""
        group = f"{episode.origin.suite}/{episode.origin.world}" if episode.origin else content
        return Entry(episode.name, len(episode), episode.period_s, group)


def split_episodes(entries: Sequence[Entry], held_out: float, seed: int) -> Split:
    """Holds out a share of the groups, or, where there is only one, the end of its recordings."""
    groups = sorted({entry.group for entry in entries})
    if len(groups) == 1:
        return _split_in_time(entries, held_out)
    count = min(max(round(held_out * len(groups)), 1), len(groups) - 1)
    chosen = {groups[index] for index in np.random.default_rng(seed).permutation(len(groups))[:count]}
    spans = [
        (entry.group in chosen, Span(episode=entry.name, start=0, stop=entry.frames)) for entry in entries
    ]
    return Split(
        training=tuple(span for held, span in spans if not held),
        validation=tuple(span for held, span in spans if held),
    )


def _split_in_time(entries: Sequence[Entry], held_out: float) -> Split:
    training, validation = [], []
    for entry in entries:
        cut = entry.frames - max(round(held_out * entry.frames), 1)
        stop = cut - math.ceil(GAP_S / entry.period_s)
        if stop < 1:
            raise DataError(
                f"{entry.name}: {entry.frames} frames are too few to train on and to validate with. "
                "Record a longer episode, or several different ones."
            )
        training.append(Span(episode=entry.name, start=0, stop=stop))
        validation.append(Span(episode=entry.name, start=cut, stop=entry.frames))
    return Split(training=tuple(training), validation=tuple(validation))
