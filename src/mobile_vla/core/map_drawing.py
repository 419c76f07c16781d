"""A policy's map as a picture for people. The map's x points right and its y points up."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from mobile_vla.core.map_view import FREE, OBSTACLE, UNKNOWN, Candidate, MapView
from mobile_vla.core.motion import Pose

CELL_COLOURS = {UNKNOWN: (203, 209, 216), FREE: (255, 255, 255), OBSTACLE: (45, 52, 60)}
STATE_COLOURS = {"possible": (226, 128, 0), "confirmed": (22, 150, 70), "rejected": (198, 40, 40)}
ROBOT_COLOUR = (21, 84, 190)
PATH_COLOUR = (70, 150, 245)

_INK = (29, 35, 41)
_SUPERSAMPLING = 2
_SMALLEST_SPAN_M = 4.0
_MARGIN = 0.09
"""Of the picture's side, at each edge. The scale bar lies in it."""
_MOST_CAPTIONS = 6
_STATE_ORDER = ("confirmed", "possible", "rejected")

_Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class _Window:
    """The square of the map that the picture shows."""

    left_m: float
    top_m: float
    span_m: float
    size: int

    def pixel(self, x: float, y: float) -> tuple[float, float]:
        return (x - self.left_m) * self.size / self.span_m, (self.top_m - y) * self.size / self.span_m


def draw_map(view: MapView, size: int) -> PIL.Image.Image:
    """An RGB picture of `size` by `size` pixels: all that is known, the robot, its path and the candidates."""
    window = _window_of(view, size * _SUPERSAMPLING)
    picture = _cells(view, window)
    pen = PIL.ImageDraw.Draw(picture)
    unit = max(size / 64, 3.5) * _SUPERSAMPLING
    if view.path:
        way = [window.pixel(x, y) for x, y in (view.pose[:2], *view.path)]
        pen.line(way, PATH_COLOUR, round(unit / 2), joint="curve")
        pen.circle(way[-1], unit / 2, PATH_COLOUR)
    ranked = sorted(view.candidates, key=lambda each: (_STATE_ORDER.index(each.state), -each.probability))
    for candidate in reversed(ranked):
        _draw_candidate(pen, window.pixel(candidate.x, candidate.y), candidate, unit)
    _draw_captions(pen, window, ranked[:_MOST_CAPTIONS], view.pose, unit)
    _draw_robot(pen, window.pixel(view.pose.x, view.pose.y), view.pose.yaw, unit)
    _draw_scale_bar(pen, window, unit)
    return picture.reduce(_SUPERSAMPLING)


@cache
def font(size: int) -> PIL.ImageFont.FreeTypeFont | PIL.ImageFont.ImageFont:
    return PIL.ImageFont.load_default(size)


def _window_of(view: MapView, size: int) -> _Window:
    places = [view.pose[:2], *view.path, *((each.x, each.y) for each in view.candidates)]
    known = view.cells != UNKNOWN
    if known.any():
        along_x, along_y = np.flatnonzero(known.any(axis=1)), np.flatnonzero(known.any(axis=0))
        for i, j in ((along_x[0], along_y[0]), (along_x[-1] + 1, along_y[-1] + 1)):
            places.append((view.origin[0] + i * view.cell_m, view.origin[1] + j * view.cell_m))
    low, high = np.min(places, axis=0), np.max(places, axis=0)
    # Whole metres keep a film of a growing map from changing its scale at every frame.
    span_m = math.ceil(max(*(high - low), _SMALLEST_SPAN_M) - 1e-9) / (1 - 2 * _MARGIN)
    x, y = (low + high) / 2
    return _Window(x - span_m / 2, y + span_m / 2, span_m, size)


def _cells(view: MapView, window: _Window) -> PIL.Image.Image:
    offsets_m = (np.arange(window.size) + 0.5) * window.span_m / window.size
    i = np.floor((window.left_m + offsets_m - view.origin[0]) / view.cell_m).astype(int)
    j = np.floor((window.top_m - offsets_m - view.origin[1]) / view.cell_m).astype(int)
    bordered = np.pad(view.cells.astype(np.uint8), 1, constant_values=UNKNOWN).T
    shown = bordered.take(j + 1, axis=0, mode="clip").take(i + 1, axis=1, mode="clip")
    picture = PIL.Image.fromarray(shown)
    picture.putpalette([channel for state in sorted(CELL_COLOURS) for channel in CELL_COLOURS[state]])
    return picture.convert("RGB")


def _draw_candidate(pen: PIL.ImageDraw.ImageDraw, at: tuple[float, float], candidate: Candidate, unit: float) -> None:
    """Each state has a shape of its own, for readers who cannot tell the colours apart."""
    colour, width = STATE_COLOURS[candidate.state], round(unit / 2.5)
    if candidate.state == "confirmed":
        pen.circle(at, 1.2 * unit, colour, "white", width // 2)
    elif candidate.state == "possible":
        pen.circle(at, 1.1 * unit, "white", colour, width)
    else:
        x, y = at
        arm = 0.8 * unit
        pen.line([(x - arm, y - arm), (x + arm, y + arm)], colour, width)
        pen.line([(x - arm, y + arm), (x + arm, y - arm)], colour, width)


def _draw_captions(
    pen: PIL.ImageDraw.ImageDraw, window: _Window, candidates: list[Candidate], robot: Pose, unit: float
) -> None:
    """Each goes on the first side of its marker where it covers nothing else, and is left out if there is none."""
    letters, gap = font(round(max(2.2 * unit, 10 * _SUPERSAMPLING))), 1.6 * unit
    places = [window.pixel(each.x, each.y) for each in candidates]
    markers = [*places, window.pixel(robot.x, robot.y)]
    taken: list[_Box] = [(x - unit, y - unit, x + unit, y + unit) for x, y in markers]
    for candidate, (x, y) in zip(candidates, places, strict=True):
        text = f"{candidate.state} {candidate.probability:.0%}"
        for at, anchor in (((x, y - gap), "mb"), ((x, y + gap), "mt"), ((x + gap, y), "lm"), ((x - gap, y), "rm")):
            box = pen.textbbox(at, text, letters, anchor)
            if min(box) >= 0 and max(box) <= window.size and not any(_overlap(box, other) for other in taken):
                colour = STATE_COLOURS[candidate.state]
                pen.text(at, text, colour, letters, anchor, stroke_width=round(unit / 3), stroke_fill="white")
                taken.append(box)
                break


def _overlap(one: _Box, other: _Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _draw_robot(pen: PIL.ImageDraw.ImageDraw, at: tuple[float, float], yaw: float, unit: float) -> None:
    """An arrowhead, given as (turn from the heading, distance) for each corner."""
    corners = [
        (at[0] + reach * unit * math.cos(yaw + turn), at[1] - reach * unit * math.sin(yaw + turn))
        for turn, reach in ((0, 2.2), (2.4, 1.8), (math.pi, 0.6), (-2.4, 1.8))
    ]
    pen.line([*corners, *corners[:2]], "white", round(unit / 2), joint="curve")
    pen.polygon(corners, ROBOT_COLOUR)


def _draw_scale_bar(pen: PIL.ImageDraw.ImageDraw, window: _Window, unit: float) -> None:
    decade = 10 ** math.floor(math.log10(window.span_m / 4))
    length_m = max(step * decade for step in (1, 2, 5) if step * decade <= window.span_m / 4)
    left, level = 2 * unit, window.size - 2 * unit
    right = left + length_m * window.size / window.span_m
    tick = level - 0.7 * unit
    pen.line([(left, tick), (left, level), (right, level), (right, tick)], _INK, max(round(unit / 4), 2))
    letters = font(round(max(2.2 * unit, 10 * _SUPERSAMPLING)))
    pen.text((right + 0.8 * unit, level + 0.2 * unit), f"{length_m:g} m", _INK, letters, "ls")
