"""The page of an offline evaluation."""

from dataclasses import dataclass
from pathlib import Path

import PIL.Image
from matplotlib.figure import Figure

from mobile_vla.core.images import Image
from mobile_vla.core.motion import AXES
from mobile_vla.core.overlay import with_grounding
from mobile_vla.core.pages import figure_url, picture_url, write_page
from mobile_vla.core.policy import Attention, Policy
from mobile_vla.evaluation.offline import OfflineResult, Trace


@dataclass(frozen=True)
class _Example:
    trace: Trace
    plot: str
    picture: str
    attention: Attention | None


def _plot(trace: Trace) -> str:
    moving = [axis for axis in range(len(AXES)) if trace.truth[:, axis].any() or trace.predicted[:, axis].any()] or [0]
    figure = Figure(figsize=(4.8, 0.7 + 1.1 * len(moving)), layout="constrained")
    panels = figure.subplots(len(moving), sharex=True, squeeze=False)[:, 0]
    for panel, axis in zip(panels, moving, strict=True):
        panel.step(trace.steps, trace.truth[:, axis], where="mid", color="#8a949e", label="recorded")
        panel.step(trace.steps, trace.predicted[:, axis], where="mid", color="#1b5fa8", label="predicted")
        panel.set_ylabel(AXES[axis])
    panels[-1].set_xlabel("frame")
    panels[-1].locator_params("x", integer=True)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    return figure_url(figure)


def _example(policy: Policy, trace: Trace, rgb: Image) -> _Example:
    attention = policy.attention(rgb, trace.instruction) if hasattr(policy, "attention") else None
    if attention and len(attention.image) > 1:
        rgb = with_grounding(rgb, attention.image / attention.image.max())
    picture = PIL.Image.fromarray(rgb)
    picture.thumbnail((400, 400))
    return _Example(trace, _plot(trace), picture_url(picture), attention)


def write_offline_report(result: OfflineResult, policy: Policy, name: str, source: str, path: Path) -> None:
    examples = [_example(policy, trace, trace.probe.images[0]) for trace in result.traces if trace.probe]
    write_page(
        "evaluation/reports/templates/offline.html",
        path,
        policy=name,
        source=source,
        summary=result.summary,
        examples=examples,
    )
