"""The page of an offline evaluation."""

from pathlib import Path

from matplotlib.figure import Figure

from mobile_vla.core.motion import AXES
from mobile_vla.core.pages import figure_url, write_page
from mobile_vla.evaluation.offline import OfflineResult, Trace

_PLOTS = 6


def _plot(trace: Trace) -> str:
    moving = [axis for axis in range(len(AXES)) if trace.truth[:, axis].any() or trace.predicted[:, axis].any()] or [0]
    figure = Figure(figsize=(4.8, 0.7 + 1.1 * len(moving)), layout="constrained")
    panels = figure.subplots(len(moving), sharex=True, squeeze=False)[:, 0]
    for panel, axis in zip(panels, moving, strict=True):
        panel.step(trace.steps, trace.truth[:, axis], where="mid", color="#8a949e", label="recorded")
        panel.step(trace.steps, trace.predicted[:, axis], where="mid", color="#1b5fa8", label="predicted")
        panel.set_ylabel(AXES[axis])
    panels[-1].set_xlabel("frame")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    return figure_url(figure)


def write_offline_report(result: OfflineResult, policy: str, source: str, path: Path) -> None:
    plots = [(trace, _plot(trace)) for trace in result.traces[:_PLOTS]]
    write_page(
        "evaluation/templates/offline.html",
        path,
        policy=policy,
        source=source,
        summary=result.summary,
        plots=plots,
    )
