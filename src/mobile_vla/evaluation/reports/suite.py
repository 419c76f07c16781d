"""The page of a closed-loop evaluation."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mobile_vla.core.pages import animation, data_url, picture_url, write_page
from mobile_vla.evaluation.closed_loop import SuiteResult
from mobile_vla.evaluation.reports.galleries import CAUSES, PATHS, REPLAYS, Card, Group
from mobile_vla.evaluation.reports.replay import final_picture, replay_frames
from mobile_vla.evaluation.rollout import Rollout
from mobile_vla.sim.scenes.furniture import CREDIT
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.scenes.sources import Home
from mobile_vla.sim.suites import SUITES


def _caption(number: int, rollout: Rollout) -> str:
    room = rollout.world.room
    place = f", {room.source.name}" if isinstance(room, MeshRoom) else ""
    return f"{number}{place}: {rollout.world.goal.instruction} ({rollout.outcome})"


def _group(ending: str, rollouts: Sequence[Rollout]) -> Group:
    numbered = [(number, each) for number, each in enumerate(rollouts) if each.group == ending and each.decisions]
    replays = [Card(data_url(animation(replay_frames(each))), f"Episode {n}") for n, each in numbered[:REPLAYS]]
    paths = [Card(picture_url(final_picture(each)), _caption(n, each)) for n, each in numbered[:PATHS]]
    return Group(ending, len(numbered), replays, paths)


def write_suite_report(result: SuiteResult, policy: str, path: Path) -> None:
    summary = result.summary
    success = next((each.outcome.ending for each in result.rollouts if each.outcome.success), "arrived")
    room, groups = result.rollouts[0].world.room, Counter(each.group for each in result.rollouts)
    write_page(
        "evaluation/reports/templates/suite.html",
        path,
        policy=policy,
        summary=summary,
        in_meshes=isinstance(room, MeshRoom),
        with_maps=any(each.decisions[-1].map for each in result.rollouts if each.decisions),
        credit=CREDIT if isinstance(room, MeshRoom) and isinstance(room.source, Home) else None,
        narrowed=bool(summary.kinds) and len(summary.kinds) < len(SUITES[summary.suite].kinds),
        arrivals=_group(success, result.rollouts),
        failures=[_group(ending, result.rollouts) for ending, _ in groups.most_common() if ending != success],
        causes=CAUSES,
    )
