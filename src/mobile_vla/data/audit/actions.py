"""Checks of the actions: what can be scored without seeing, and which head suits them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.actions import TABLES
from mobile_vla.core.errors import DataError
from mobile_vla.core.motion import AXES
from mobile_vla.data.audit.finding import Finding, about
from mobile_vla.data.audit.summary import Summary

_IMBALANCED = 0.6
_COUNTABLE = 0.85
_MOST_DISCRETE_ACTIONS = 12


def distinct_actions(episodes: Sequence[Summary]) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
    """The different actions to the nearest hundredth, which of them each frame has, and how often each occurs."""
    actions = np.concatenate([episode.actions for episode in episodes]).astype(float).round(2) + 0.0
    values, which, counts = np.unique(actions, axis=0, return_inverse=True, return_counts=True)
    return values, which.ravel(), counts


def imbalance(episodes: Sequence[Summary]) -> Iterator[Finding]:
    values, _, counts = distinct_actions(episodes)
    if (share := float(counts.max() / counts.sum())) >= _IMBALANCED:
        yield Finding(
            "imbalance",
            f"Always saying the commonest action, {tuple(values[counts.argmax()].tolist())}, scores {share:.1%}.",
            "Record more turns, corrections and stops, and read any accuracy against this figure. "
            "With classes, train with --set model.head.class_weights=balanced.",
            score=share,
        )


def _score_knowing(clues: NDArray[np.int64], actions: NDArray[np.int64]) -> float:
    """How often a frame's action is the commonest among the other frames that have the same (frames, k) clues."""
    pairs, counts = np.unique(np.column_stack([clues, actions]), axis=0, return_counts=True)
    starts = np.flatnonzero(np.diff(pairs[:, :-1], axis=0, prepend=-2).any(axis=1))
    ranked = (np.sort(group)[::-1] for group in np.split(counts, starts[1:]))
    return sum(int(group[0]) for group in ranked if group[0] - 1 > group[1:2].sum()) / len(actions)


def scripts(episodes: Sequence[Summary]) -> Iterator[Finding]:
    _, actions, _ = distinct_actions(episodes)
    lengths = [len(episode.actions) for episode in episodes]
    steps = np.concatenate([np.arange(length) for length in lengths])
    said = np.repeat(np.unique([episode.instruction for episode in episodes], return_inverse=True)[1], lengths)
    scores = {
        "alone": _score_knowing(steps[:, None], actions),
        "with the instruction": _score_knowing(np.column_stack([steps, said]), actions),
        "with the previous action": _score_knowing(
            np.column_stack([steps, np.where(steps, np.roll(actions, 1), -1)]), actions
        ),
    }
    followed = Counter(script.tobytes() for script in np.split(actions, np.cumsum(lengths)[:-1]))
    best = max(scores, key=lambda clue: scores[clue])
    # Wherever actions last several frames the previous one predicts well, so alone it proves no script.
    repeated = len(followed) <= len(episodes) / 4
    if scores[best] >= _COUNTABLE and (repeated or max(scores["alone"], scores["with the instruction"]) >= _COUNTABLE):
        yield Finding(
            "scripts",
            f"{len(episodes)} episodes follow {len(followed)} action scripts. With no camera, counting steps scores "
            + ", ".join(f"{score:.1%} {clue}" for clue, score in scores.items())
            + ".",
            "Vary where the robot and the target start, and drive by what you see, so that only the picture can "
            "tell what to do next.",
            score=scores[best],
        )


def discreteness(episodes: Sequence[Summary]) -> Iterator[Finding]:
    values, _, counts = distinct_actions(episodes)
    if not 1 < len(values) <= min(_MOST_DISCRETE_ACTIONS, counts.sum() / 4):
        return
    table = next((name for name in TABLES if _is_table(values, name)), None)
    advice = (
        f"Classes suit them: train with --set model.head.kind=classes --set model.head.table={table}."
        if table
        else "No action table holds them all, so train with regression. --snap rounds its output to zero or the limit."
    )
    yield Finding("discrete", f"The actions are discrete: only {len(values)} occur.", advice, severity="note")


def _is_table(values: NDArray[np.float64], name: str) -> bool:
    x, y, yaw = np.abs(values).max(axis=0)
    table = TABLES[name](max(x, y) or 1.0, yaw or 1.0)
    try:
        return np.allclose(table.twists[table.classify(values)], values, atol=0.011)
    except DataError:
        return False


def constant_axes(episodes: Sequence[Summary]) -> Iterator[Finding]:
    actions = np.concatenate([episode.actions for episode in episodes])
    for axis, values in zip(AXES, actions.T, strict=True):
        # The simulator's expert leaves y alone on purpose, so that one policy drives every base.
        if not np.ptp(values) and not (axis == "linear_y" and all(episode.simulated for episode in episodes)):
            yield Finding(
                "constant_axis",
                f"{axis} is always {values[0] + 0:g}, so a policy will learn nothing else for it.",
                "That is right if the base cannot move that way. Otherwise record some that do, or check --column.",
                severity="note",
            )


def stops(episodes: Sequence[Summary]) -> Iterator[Finding]:
    moving = [episode for episode in episodes if episode.actions[-1].any()]
    yield from about(
        "missing_stops",
        (episode.name for episode in moving if not episode.continues or len(moving) == len(episodes)),
        "with no stop at the end",
        "A policy learns to arrive from the zero actions that end an episode. Record a moment more after stopping.",
    )
    yield from about(
        "motionless",
        (episode.name for episode in episodes if not episode.actions.any()),
        "in which every action is zero",
        "They teach a policy that it has arrived before it starts. Remove them, and check that commands were recorded.",
    )
