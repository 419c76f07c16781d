"""Real trials: runs that `drive` logged, and what the operator said of each."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.figure import Figure

from mobile_vla.control.verdicts import read_verdict
from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.pages import animation, data_url, figure_url, write_page
from mobile_vla.data.reading import read_episodes
from mobile_vla.evaluation.reports.galleries import CAUSES, PATHS, REPLAYS, Card, Group
from mobile_vla.evaluation.scores import Score
from mobile_vla.evaluation.statistics import success_interval


@dataclass(frozen=True)
class TrialsSummary(Score):
    unmarked: list[str]
    """Runs that have no verdict, and are left out of the figures."""

    def rows(self) -> dict[str, Score]:
        return {"policy": self}


def _verdicts(folder: Path) -> dict[Path, str | None]:
    return {path: read_verdict(path) for path in sorted(folder.glob("*.h5"))}


def summarise_trials(folder: Path) -> TrialsSummary:
    verdicts = _verdicts(folder)
    endings = [verdict for verdict in verdicts.values() if verdict]
    if not endings:
        raise DataError(f"{folder} holds no run with a verdict. Give them one with `mobile-vla trials mark`.")
    return TrialsSummary(
        episodes=len(endings),
        success_rate=endings.count("arrived") / len(endings),
        success_interval=success_interval([ending == "arrived" for ending in endings]),
        spl=None,
        collision_rate=endings.count("collision") / len(endings),
        endings=dict(Counter(endings).most_common()),
        unmarked=[path.name for path, verdict in verdicts.items() if not verdict],
    )


def _replay(episode: Episode) -> Card:
    frames = [PIL.Image.fromarray(image) for image in episode.images[:: -(-len(episode) // 50)]]
    for frame in frames:
        frame.thumbnail((320, 240))
    return Card(data_url(animation(frames)), f"{episode.name}: {episode.instruction}")


def _path(episode: Episode) -> Card:
    x, y, _ = np.reshape(json.loads(episode.notes.get("odometry", "[]")), (-1, 3)).T
    figure = Figure(figsize=(2, 2), layout="constrained")
    axes = figure.subplots()
    axes.plot(x, y, marker="o", markevery=[0] if len(x) else None, color="#1b5fa8")
    axes.margins(0.1)
    axes.update_datalim([(x[0] + side, y[0] + side) for side in (-0.5, 0.5)] if len(x) else [])
    axes.axis("equal")
    return Card(
        figure_url(figure),
        f"{episode.name}: {episode.instruction} ({'odometry, in metres' if len(x) else 'no odometry'})",
    )


def _group(ending: str, runs: Sequence[Path]) -> Group:
    episodes = [episode for path in runs[:PATHS] for episode in read_episodes(path)]
    return Group(ending, len(runs), [*map(_replay, episodes[:REPLAYS])], [*map(_path, episodes)])


def write_trials_report(folder: Path, summary: TrialsSummary, path: Path) -> None:
    verdicts = _verdicts(folder)
    groups = {
        ending: _group(ending, [run for run in verdicts if verdicts[run] == ending]) for ending in summary.endings
    }
    write_page(
        "evaluation/reports/templates/trials.html",
        path,
        source=folder.resolve().name,
        summary=summary,
        arrivals=groups.pop("arrived", None),
        failures=groups.values(),
        causes=CAUSES,
    )
