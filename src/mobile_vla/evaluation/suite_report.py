"""The page of a closed-loop evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mobile_vla.core.pages import data_url, picture_url, write_page
from mobile_vla.evaluation.closed_loop import SuiteResult
from mobile_vla.evaluation.replay import animation, replay_frames
from mobile_vla.evaluation.rollout import Rollout
from mobile_vla.sim.judge import Ending
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.overhead import draw_overhead

_REPLAYS = 2
_PATHS = 10
_CAUSES: dict[Ending, str] = {
    "collision": "It touched a wall or an object.",
    "wrong side": "It passed the obstacle on the side that it was not told.",
    "wrong object": "It stopped at another object.",
    "stopped short": "It said that it had arrived more than 1 m from the target.",
    "gave up": "It said that it could not get there.",
    "out of time": "It never said that it had arrived.",
}


@dataclass(frozen=True)
class _Card:
    url: str
    caption: str


@dataclass(frozen=True)
class _Group:
    ending: str
    count: int
    replays: list[_Card]
    paths: list[_Card]


def _group(ending: str, rollouts: Sequence[Rollout]) -> _Group:
    numbered = [(number, each) for number, each in enumerate(rollouts) if each.outcome.ending == ending]
    replays = [_Card(data_url(animation(replay_frames(each))), f"Episode {n}") for n, each in numbered[:_REPLAYS]]
    paths = [
        _Card(
            picture_url(draw_overhead(each.world.room, each.poses, 200, each.world.target)),
            f"{number}: {each.world.goal.instruction} ({each.outcome.distance_m:.1f} m away at the end)",
        )
        for number, each in numbered[:_PATHS]
    ]
    return _Group(ending, len(numbered), replays, paths)


def write_suite_report(result: SuiteResult, policy: str, path: Path) -> None:
    summary = result.summary
    write_page(
        "evaluation/templates/suite.html",
        path,
        policy=policy,
        summary=summary,
        narrowed=len(summary.kinds) < len(KINDS),
        arrivals=_group("arrived", result.rollouts),
        failures=[_group(ending, result.rollouts) for ending in summary.endings if ending != "arrived"],
        causes=_CAUSES,
    )
