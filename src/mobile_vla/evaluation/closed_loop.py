"""Closed-loop evaluation: how often a policy arrives, beside its controls on the same episodes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from mobile_vla.control.profiles import RobotProfile
from mobile_vla.core.errors import InputError
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Policy
from mobile_vla.core.progress import progress
from mobile_vla.evaluation.reports.galleries import REPLAYS
from mobile_vla.evaluation.rollout import Condition, Rollout, controls_for, roll_out
from mobile_vla.evaluation.scores import Score
from mobile_vla.evaluation.statistics import Interval, paired_interval, success_interval
from mobile_vla.locomotion.bases import base_named
from mobile_vla.sim.appearance import HELD_OUT_PAIRS
from mobile_vla.sim.base import MOVES_SIDEWAYS
from mobile_vla.sim.rigging import Rigging
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.scenes.suite import SceneSuite
from mobile_vla.sim.suites import Worlds
from mobile_vla.sim.trial import require_si
from mobile_vla.sim.world import World


def _scenes(rollouts: Sequence[Rollout]) -> list[int]:
    return [rollout.world.number for rollout in rollouts]


@dataclass(frozen=True)
class SuiteScore(Score):
    navigation_error_m: float | None
    oracle_success_rate: float | None
    ndtw: float | None
    """None where there is no target."""


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def _score(rollouts: Sequence[Rollout]) -> SuiteScore:
    outcomes = [rollout.outcome for rollout in rollouts]
    return SuiteScore(
        episodes=len(outcomes),
        success_rate=fmean(outcome.success for outcome in outcomes),
        success_interval=success_interval([outcome.success for outcome in outcomes], _scenes(rollouts)),
        spl=_mean(outcome.spl for outcome in outcomes),
        collision_rate=fmean(outcome.ending == "collision" for outcome in outcomes),
        endings=dict(Counter(str(outcome.ending) for outcome in outcomes).most_common()),
        navigation_error_m=_mean(outcome.distance_m for outcome in outcomes),
        oracle_success_rate=_mean(outcome.came_near for outcome in outcomes),
        ndtw=_mean(outcome.ndtw for outcome in outcomes),
    )


@dataclass(frozen=True)
class Comparison(SuiteScore):
    """The score of a control or of a rival, and the policy's lead over it on the episodes that both ran."""

    lead: float
    lead_interval: Interval

    @staticmethod
    def between(policy: Sequence[Rollout], other: Sequence[Rollout]) -> "Comparison":
        ours, theirs = ([each.outcome.success for each in side[: len(other)]] for side in (policy, other))
        lead = fmean(ours) - fmean(theirs)
        return Comparison(**vars(_score(other)), lead=lead, lead_interval=paired_interval(ours, theirs, _scenes(other)))


def _scene_name(rollout: Rollout) -> str | None:
    return rollout.world.room.source.name if isinstance(rollout.world.room, MeshRoom) else None


@dataclass(frozen=True)
class EpisodeResult:
    episode: int
    scene: str | None
    goal: str
    instruction: str
    ending: str
    cause: str | None
    duration_s: float
    travelled_m: float
    shortest_m: float | None
    distance_m: float | None

    @staticmethod
    def of(episode: int, rollout: Rollout) -> "EpisodeResult":
        goal, outcome = rollout.world.goal, rollout.outcome
        return EpisodeResult(
            episode=episode,
            scene=_scene_name(rollout),
            goal=" ".join(filter(None, [goal.named.colour, goal.named.kind])),
            instruction=goal.instruction,
            ending=outcome.ending,
            cause=rollout.cause,
            duration_s=round(outcome.duration_s, 2),
            travelled_m=round(outcome.travelled_m, 2),
            shortest_m=outcome.shortest_m and round(outcome.shortest_m, 2),
            distance_m=outcome.distance_m and round(outcome.distance_m, 2),
        )


@dataclass(frozen=True)
class SuiteSummary(SuiteScore):
    suite: str
    kinds: tuple[str, ...]
    language: str
    look: str | None
    robot: str
    seed: int
    held_out_pairs: SuiteScore | None
    """Over the episodes whose target has a colour and kind that no training world pairs."""
    controls: dict[str, Comparison]
    rival: Comparison | None
    rigging: Rigging
    absent: bool
    """Whether the goals are not there."""
    scenes: dict[str, SuiteScore]
    """Where several were given."""
    causes: dict[str, int]
    """Of the failures in scenes of meshes."""
    results: list[EpisodeResult]

    def rows(self) -> dict[str, Score]:
        """Every score under a name for people, the policy's first."""
        rows = {
            "policy": self,
            "policy, on unseen colour-kind pairs": self.held_out_pairs,
            **{f"policy, in {name}": score for name, score in self.scenes.items()},
            "rival": self.rival,
        }
        rows |= {f"control: {name.replace('_', ' ')}": score for name, score in self.controls.items()}
        return {name: score for name, score in rows.items() if score}


@dataclass(frozen=True)
class SuiteResult:
    summary: SuiteSummary
    rollouts: Sequence[Rollout]


def evaluate_suite(
    policy: Policy | None,
    suite: Worlds,
    robot: str = "diff",
    episodes: int = 200,
    seed: int = 0,
    control_episodes: int = 0,
    rival: Policy | None = None,
    profile: RobotProfile | None = None,
    change: Callable[[World], World] = lambda world: world,
    rigging: Rigging | None = None,
) -> SuiteResult:
    """A `policy` of None is the expert. Each control runs the first `control_episodes` of the same episodes."""
    base_named(robot)
    rigging = rigging or Rigging()
    if rigging.camera_height_m and robot not in MOVES_SIDEWAYS:
        raise InputError("A legged robot's camera is fixed, so --camera-height does not apply. Use omni or diff.")
    for driver in filter(None, (policy, rival)):
        (profile.check_suits if profile else require_si)(driver.spec)

    def run(driver: Policy | None, condition: Condition, count: int) -> list[Rollout]:
        def one(index: int) -> Rollout:
            world = change(rigging.apply(suite.world("evaluation", seed, index)))
            return roll_out(driver, world, robot, suite.time_limit_s, condition, profile)

        rollouts: list[Rollout] = []
        alike: Counter[str] = Counter()
        for each in progress(parallel_map(one, range(count)), f"Evaluating: {condition.replace('_', ' ')}", count):
            alike[each.group] += 1
            # Only those that a report will replay keep their pictures.
            rollouts.append(each if alike[each.group] <= REPLAYS else each.without_pictures())
        return rollouts

    rollouts = run(policy, "policy", episodes)
    unseen = [each for each in rollouts if (each.world.goal.named.colour, each.world.goal.named.kind) in HELD_OUT_PAIRS]
    controls = controls_for(rollouts[0].world) if control_episodes else ()
    given = [scene.name for scene in suite.scenes] if isinstance(suite, SceneSuite) and len(suite.scenes) > 1 else []
    by_scene = {name: [each for each in rollouts if _scene_name(each) == name] for name in given}
    summary = SuiteSummary(
        **vars(_score(rollouts)),
        suite=suite.name,
        kinds=suite.kinds,
        language=suite.language,
        look=suite.look,
        robot=robot,
        seed=seed,
        held_out_pairs=_score(unseen) if unseen else None,
        controls={
            name: Comparison.between(rollouts, run(policy, name, min(control_episodes, episodes))) for name in controls
        },
        rival=Comparison.between(rollouts, run(rival, "policy", episodes)) if rival else None,
        rigging=rigging,
        absent=rollouts[0].world.goal.target is None,
        scenes={name: _score(there) for name, there in by_scene.items() if there},
        causes=dict(Counter(str(each.cause) for each in rollouts if each.cause).most_common()),
        results=[EpisodeResult.of(index, each) for index, each in enumerate(rollouts)],
    )
    return SuiteResult(summary, rollouts)
