"""The page on which a person checks what was made of a video."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.figure import Figure

from mobile_vla.core.motion import Pose
from mobile_vla.core.pages import figure_url, picture_url, write_page
from mobile_vla.data.instruction_tables import EDITS, LABELLER_NOTE
from mobile_vla.data.reading import read_episodes
from mobile_vla.video.footage import Footage
from mobile_vla.video.outline import outline, sides_in
from mobile_vla.video.routes import Dropped, Route

_THUMBNAILS = 6


@dataclass(frozen=True)
class _Card:
    number: str
    name: str
    span: str
    instruction: str
    source: str
    caption: str
    turns: str
    commands: list[str]
    pictures: list[str]


def write_review(
    footage: Footage,
    path: Sequence[Pose],
    routes: Mapping[Path, Route],
    dropped: Sequence[Dropped],
    scale: str,
    page: Path,
) -> None:
    def span(first: int, last: int) -> str:
        if footage.timed:
            return f"{footage.times[first]:.1f} to {footage.times[last]:.1f} s"
        return f"pictures {first + 1} to {last + 1}"

    write_page(
        "video/templates/review.html",
        page,
        video=footage.path.resolve().name,
        scale=scale,
        table=EDITS,
        plan=_plan(path, routes),
        cards=[_card(file, each, span(each.frames[0], each.frames[-1])) for file, each in routes.items()],
        dropped=[(span(each.first, each.last), each.reason) for each in dropped],
    )


def _number(file: Path) -> str:
    return file.stem.partition("_")[2].lstrip("0")


def _card(file: Path, route: Route, span: str) -> _Card:
    episode = next(read_episodes(file))
    shown = np.linspace(0, len(episode) - 1, _THUMBNAILS).round().astype(int)
    pictures = [PIL.Image.fromarray(episode.images[frame]) for frame in shown.tolist()]
    for picture in pictures:
        picture.thumbnail((168, 168))
    return _Card(
        number=_number(file),
        name=file.name,
        span=span,
        instruction=episode.instruction,
        source=episode.notes[LABELLER_NOTE],
        caption=episode.notes.get("caption", ""),
        turns=", ".join(sides_in(" ".join(outline(route.poses)))) or "none",
        commands=[words for _, words in json.loads(episode.notes["commands"])],
        pictures=list(map(picture_url, pictures)),
    )


def _plan(path: Sequence[Pose], routes: Mapping[Path, Route]) -> str:
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(*np.array(path).T[:2], color="#c3cad1", linestyle="dashed")
    for file, route in routes.items():
        x, y, yaw = np.array(route.poses).T
        colour = axes.plot(x, y, linewidth=2.5)[0].get_color()
        axes.quiver(x[::5], y[::5], np.cos(yaw[::5]), np.sin(yaw[::5]), color=colour, width=0.004, scale=22)
        middle = x[len(x) // 2], y[len(y) // 2]
        axes.annotate(_number(file), middle, xytext=(-11, 4), textcoords="offset points", color=colour, weight="bold")
    axes.set(xlabel="metres ahead of the start", ylabel="metres to its left")
    axes.axis("equal")
    return figure_url(figure)
