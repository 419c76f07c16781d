"""Offline evaluation: a policy steps through recordings, and its actions are held against the recorded ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Context, Policy
from mobile_vla.core.progress import progress
from mobile_vla.data import baselines
from mobile_vla.data.baselines import Actions
from mobile_vla.data.splits import Split, frames_digest
from mobile_vla.data.uniformity import check_same_rate
from mobile_vla.evaluation.matching import Confusion, Match
from mobile_vla.evaluation.sensitivity import PROBED_EPISODES, Probe, Sensitivity, measure_sensitivity

PHASES = {"early": 0.0, "middle": 5 / 18, "late": 14 / 18}
"""Where each begins, as a share of the frames evaluated: Mobile VLA's frames 0, 5 and 14 of 18."""


@dataclass(frozen=True)
class Trace:
    """One episode's scored frames."""

    name: str
    instruction: str
    steps: NDArray[np.int64]
    truth: Actions
    predicted: Actions
    previous: Actions
    probe: Probe | None
    """Its first frames, which only the first few traces keep."""


@dataclass(frozen=True)
class OfflineSummary(Match):
    episodes: int
    evaluated_on: str
    controls: dict[str, Match]
    sensitivity: Sensitivity
    confusion: Confusion
    by_phase: dict[str, Match]
    by_frame: dict[int, Match]
    by_episode: dict[str, Match]

    def rows(self) -> dict[str, Match]:
        """Every match under a name for people, the policy's first."""
        return {"policy": self} | {f"control: {name.replace('_', ' ')}": row for name, row in self.controls.items()}


@dataclass(frozen=True)
class OfflineResult:
    summary: OfflineSummary
    traces: Sequence[Trace]


@dataclass(frozen=True)
class _Taught:
    """The frames of an episode that the policy trained on. The controls are fitted to the same."""

    steps: NDArray[np.int64]
    actions: Actions


def evaluate_offline(policy: Policy, episodes: Iterable[Episode], split: Split | None = None) -> OfflineResult:
    """With the `split` of the policy's run, frames that had a part in it are left out."""
    trained = {span.digest: span for span in split.training} if split else {}
    held_out = {span.digest: span for span in (split.test or split.validation)} if split else {}
    used = trained.keys() | {span.digest for span in split.validation} if split else set()

    def visit(episode: Episode) -> tuple[Trace | None, _Taught | None]:
        lesson, digest = episode.teaching()[0], frames_digest(episode)
        steps, taught = np.flatnonzero(lesson.valid), None
        if span := trained.get(digest):
            seen = steps[(span.start <= steps) & (steps < span.stop)]
            taught = _Taught(seen, lesson.actions[seen])
        if digest in held_out:
            return _trace(policy, episode, held_out[digest].start, held_out[digest].stop), taught
        return (None if digest in used else _trace(policy, episode, 0, len(episode))), taught

    traces: list[Trace] = []
    taught: list[_Taught] = []
    for trace, known in progress(parallel_map(visit, episodes), "Evaluating episodes"):
        if trace:
            traces.append(trace if len(traces) < PROBED_EPISODES else replace(trace, probe=None))
        if known:
            taught.append(known)
    if not traces:
        raise DataError(
            "No frame is left to evaluate on: each was driven by a policy, or used in training. "
            "Give other recordings, or --all-frames to include those used in training."
        )
    scope = "all frames, " + ("none of them recognised as this run's" if split else "including any that it trained on")
    if split and (taught or any(span.episode in {trace.name for trace in traces} for span in held_out.values())):
        scope = f"the run's {'test' if split.test else 'validation'} frames, and any that are new to it"
    fitted = taught or [_Taught(trace.steps, trace.truth) for trace in traces]
    return OfflineResult(_summarise(policy, traces, fitted, scope), traces)


def _trace(policy: Policy, episode: Episode, start: int, stop: int) -> Trace | None:
    if episode.units != policy.spec.units:
        raise DataError(
            f"{episode.name} is in {episode.units} units and the policy in {policy.spec.units} units, "
            "so their actions cannot be compared. Evaluate on recordings like those that it trained on."
        )
    if not policy.spec.commands:
        check_same_rate(episode.name, episode.period_s, policy.spec.control_period_s)
    lesson = episode.teaching()[0]
    steps = start + np.flatnonzero(lesson.valid[start:stop])
    if not len(steps):
        return None
    try:
        session = policy.start(lesson.instruction)
    except InputError as error:
        raise DataError(f"{episode.name}: {error} --instruction gives one to every episode.") from error
    twists = [session.step(episode.images[t], Context(t * episode.period_s)).twist for t in range(start, stop)]
    predicted, previous = (
        np.array(twists, np.float32)[steps - start],
        baselines.previous(episode.actions)[steps],
    )
    return Trace(
        episode.name, lesson.instruction, steps, lesson.actions[steps], predicted, previous, Probe.of(episode, start)
    )


def _summarise(policy: Policy, traces: Sequence[Trace], taught: Sequence[_Taught], scope: str) -> OfflineSummary:
    space, probes = policy.spec.action_space, [trace.probe for trace in traces if trace.probe]
    truth, predicted = (
        np.concatenate([t.truth for t in traces]),
        np.concatenate([t.predicted for t in traces]),
    )
    steps = np.concatenate([trace.steps for trace in traces])
    shares = np.concatenate([np.arange(len(trace.steps)) / len(trace.steps) for trace in traces])
    phases = np.searchsorted(list(PHASES.values()), shares, side="right") - 1
    known_steps, known = (
        np.concatenate([t.steps for t in taught]),
        np.concatenate([t.actions for t in taught]),
    )
    guesses = {
        "commonest_action": np.broadcast_to(baselines.commonest(known), truth.shape),
        "commonest_at_step": baselines.commonest_by_step(known_steps, known, steps),
        "previous_action": np.concatenate([trace.previous for trace in traces]),
        "mean_action": np.broadcast_to(known.mean(axis=0), truth.shape),
    }

    def among(chosen: NDArray[np.bool_]) -> Match:
        return Match.of(predicted[chosen], truth[chosen], space)

    return OfflineSummary(
        **vars(Match.of(predicted, truth, space)),
        episodes=len(traces),
        evaluated_on=scope,
        controls={name: Match.of(guess, truth, space) for name, guess in guesses.items()},
        sensitivity=measure_sensitivity(policy, probes, [trace.instruction for trace in traces]),
        confusion=Confusion.of(predicted, truth, space),
        by_phase={name: among(phases == index) for index, name in enumerate(PHASES) if (phases == index).any()},
        by_frame={int(step): among(steps == step) for step in np.unique(steps)},
        by_episode={trace.name: Match.of(trace.predicted, trace.truth, space) for trace in traces},
    )
