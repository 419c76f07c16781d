"""The audit as a page, with plots and contact sheets."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.figure import Figure

from mobile_vla.core.episode import Episode
from mobile_vla.core.images import squash
from mobile_vla.core.motion import AXES
from mobile_vla.core.pages import figure_url, picture_url, write_page
from mobile_vla.data.audit.inspection import Audit
from mobile_vla.data.audit.summary import Summary
from mobile_vla.data.reading import Recordings

_SHEETS, _FRAMES_PER_SHEET, _SHEET_HEIGHT = 16, 8, 100
_TRACES = 60
_BLUE = "#1b5fa8"


def _plots(episodes: Sequence[Summary]) -> str:
    figure = Figure(figsize=(10, 6), layout="constrained")
    spreads, traces, others = figure.subplots(3, 3)
    actions = np.concatenate([episode.actions for episode in episodes])
    for axis, name in enumerate(AXES):
        spreads[axis].hist(actions[:, axis], 31, color=_BLUE)
        spreads[axis].set(xlabel=name, ylabel="frames")
        for episode in episodes[:: -(-len(episodes) // _TRACES)]:
            traces[axis].plot(episode.actions[:, axis], color=_BLUE, alpha=max(0.15, 1 / len(episodes)), linewidth=1)
        traces[axis].set(xlabel="step", ylabel=name)
    others[0].hist([len(episode.actions) for episode in episodes], 21, color=_BLUE)
    others[0].set(xlabel="frames in an episode", ylabel="episodes")
    intervals_s = np.concatenate([each.intervals_s if len(each.intervals_s) else [each.period_s] for each in episodes])
    others[1].hist(intervals_s.round(4), 31, range=(0, 1.1 * max(intervals_s.max(), 1e-3)), color=_BLUE)
    others[1].set(xlabel="seconds between frames")
    others[2].remove()
    return figure_url(figure)


def _contact_sheet(episode: Episode) -> str:
    steps = np.linspace(0, len(episode) - 1, min(len(episode), _FRAMES_PER_SHEET)).round().astype(int)
    height, width, _ = episode.images[0].shape
    size = (_SHEET_HEIGHT, min(max(round(_SHEET_HEIGHT * width / height), 1), 3 * _SHEET_HEIGHT))
    frames = [
        np.pad(squash(episode.images[step], size), ((0, 0), (0, 3), (0, 0)), constant_values=255) for step in steps
    ]
    return picture_url(PIL.Image.fromarray(np.hstack(frames)))


def write_audit_report(audit: Audit, episodes: Sequence[Summary], recordings: Recordings, path: Path) -> None:
    flagged = [name for finding in audit.findings for name in finding.episodes[:2]]
    shown = {*flagged[: _SHEETS // 2], *(each.name for each in episodes[:: -(-len(episodes) // _SHEETS)])}
    sheets = [
        (episode.name, episode.instruction, len(episode), _contact_sheet(episode))
        for episode in recordings.read(skip=lambda name, _: name not in shown)
    ]
    write_page(
        "data/audit/templates/audit.html",
        path,
        source=", ".join(source.resolve().name for source in recordings.sources),
        audit=audit,
        plots=_plots(episodes),
        instructions=Counter(episode.instruction for episode in episodes).most_common(10),
        sheets=sheets,
    )
