"""Checks of how the episodes were recorded and gathered."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mobile_vla.data.audit.finding import Finding, about
from mobile_vla.data.audit.summary import Summary
from mobile_vla.data.uniformity import same_rate

_STALLED_FRAMES = 3
_SPLIT_WORD = re.compile(r"(?<![a-z])(train|val|test|eval)(?:ing|id|idation|uation)?(?![a-z])", re.IGNORECASE)


def _split_of(name: str) -> str | None:
    found = _SPLIT_WORD.search(name)
    return found and found[1].lower()


def duplicates(episodes: Sequence[Summary]) -> Iterator[Finding]:
    """The same pictures under another instruction are a lesson in reading, and no duplicate."""
    copies: dict[tuple[str, str], list[str]] = defaultdict(list)
    splits: dict[str, set[str | None]] = defaultdict(set)
    for episode in episodes:
        copies[episode.digest, episode.instruction].append(episode.name)
        splits[episode.digest].add(_split_of(episode.name))
    yield from about(
        "duplicates",
        (f"{name} = {first}" for first, *rest in copies.values() for name in rest),
        "with the same frames and instruction as another",
        "Remove the copies: they count double in training.",
    )
    yield from about(
        "leakage",
        (
            each.name
            for each in episodes
            if _split_of(each.name) not in (None, "train") and "train" in splits[each.digest]
        ),
        "held out by name, whose frames are in the training part too",
        "Any score on them is too high. Remove them from one side, or give `train` all of them and let it split.",
    )


def stalls(episodes: Sequence[Summary]) -> Iterator[Finding]:
    yield from about(
        "stalled_camera",
        (episode.name for episode in episodes if episode.longest_stall >= _STALLED_FRAMES),
        f"with {_STALLED_FRAMES} or more identical frames in a row while the robot was told to move",
        "Remove them, and record no faster than the camera delivers.",
    )
    yield from about(
        "one_frame",
        (episode.name for episode in episodes if len(episode.actions) == 1),
        "with only one frame",
        "These are usually recordings that were cancelled. Remove them.",
    )


def _is_uneven(episode: Summary) -> bool:
    intervals = episode.intervals_s
    if not len(intervals):
        return False
    usual = np.median(intervals)
    return bool(
        intervals.min() <= 0 or intervals.max() > 3 * usual or (abs(intervals - usual) > usual / 2).mean() > 0.1
    )


def timing(episodes: Sequence[Summary]) -> Iterator[Finding]:
    yield from about(
        "uneven_timing",
        (episode.name for episode in episodes if _is_uneven(episode)),
        "whose frames come unevenly or with gaps",
        "A policy drives at one steady rate. Record on a timer, and not on each key press or message.",
    )
    usual_s = float(np.median([episode.period_s for episode in episodes]))
    yield from about(
        "mixed_rates",
        (episode.name for episode in episodes if not same_rate(episode.period_s, usual_s)),
        f"at another rate than the usual {1 / usual_s:.3g} Hz",
        "Train on one rate at a time, or import the faster ones with --every.",
    )


def provenance(episodes: Sequence[Summary]) -> Iterator[Finding]:
    if len({episode.units for episode in episodes}) > 1:
        yield from about(
            "mixed_units",
            (episode.name for episode in episodes if episode.units == "joystick"),
            "in joystick units, among others in m/s and rad/s",
            "Train on one kind at a time, or correct them with --units.",
        )
    yield from about(
        "policy_driven",
        (episode.name for episode in episodes if episode.policy_steps and not episode.simulated),
        "with steps that a policy drove",
        "Training leaves those steps out. Record a person driving instead.",
    )
