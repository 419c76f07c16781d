"""The page of a closed-loop evaluation."""

from collections.abc import Sequence
from pathlib import Path

from mobile_vla.core.pages import animation, data_url, picture_url, write_page
from mobile_vla.evaluation.closed_loop import SuiteResult
from mobile_vla.evaluation.reports.galleries import CAUSES, PATHS, REPLAYS, Card, Group
from mobile_vla.evaluation.reports.replay import replay_frames
from mobile_vla.evaluation.rollout import Rollout
from mobile_vla.sim.drawing.overhead import draw_overhead
from mobile_vla.sim.suites import SUITES


def _group(ending: str, rollouts: Sequence[Rollout]) -> Group:
    numbered = [(number, each) for number, each in enumerate(rollouts) if each.outcome.ending == ending]
    replays = [Card(data_url(animation(replay_frames(each))), f"Episode {n}") for n, each in numbered[:REPLAYS]]
    paths = [
        Card(
            picture_url(draw_overhead(each.world.room, each.poses, 200, each.world.target, each.world.wander)),
            f"{number}: {each.world.goal.instruction} ({each.outcome})",
        )
        for number, each in numbered[:PATHS]
    ]
    return Group(ending, len(numbered), replays, paths)


def write_suite_report(result: SuiteResult, policy: str, path: Path) -> None:
    summary = result.summary
    success = next((each.outcome.ending for each in result.rollouts if each.outcome.success), "arrived")
    write_page(
        "evaluation/reports/templates/suite.html",
        path,
        policy=policy,
        summary=summary,
        narrowed=len(summary.kinds) < len(SUITES[summary.suite].kinds),
        arrivals=_group(success, result.rollouts),
        failures=[_group(ending, result.rollouts) for ending in summary.endings if ending != success],
        causes=CAUSES,
    )
