"""A scene of meshes from above: the truth, with a path through it and what the policy believed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import PIL.Image
import PIL.ImageDraw

from mobile_vla.core.map_drawing import PATH_COLOUR, STATE_COLOURS
from mobile_vla.core.map_view import Candidate
from mobile_vla.core.motion import Pose
from mobile_vla.sim.hardware import BASE_RADIUS
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.scenes.sources import Source, loaded

_OVERSAMPLING = 2
_MARGIN_M = 1.0
_FLOOR, _ARRIVAL, _FURNITURE, _WALL = (243, 243, 240), (200, 232, 206), (175, 175, 172), (70, 70, 70)
_GOAL, _DRIVEN = "#16803c", "#1b5fa8"


@dataclass(frozen=True)
class _Plan:
    picture: PIL.Image.Image
    left_m: float
    top_m: float
    pixels_per_m: float

    def at(self, x: float, y: float) -> tuple[float, float]:
        return (x - self.left_m) * self.pixels_per_m, (self.top_m - y) * self.pixels_per_m


def draw_plan(
    room: MeshRoom,
    path: Sequence[Pose],
    size: int,
    goal: str | None,
    candidates: Sequence[Candidate] = (),
    planned: Sequence[tuple[float, float]] = (),
) -> PIL.Image.Image:
    """Everything called `goal` is outlined, and the floor that counts as arriving is shaded."""
    plan = _plan(room.source, goal, size * _OVERSAMPLING)
    picture, line = plan.picture.copy(), 2 * _OVERSAMPLING
    pen, end = PIL.ImageDraw.Draw(picture), path[-1]
    for box in room.boxes:
        pen.polygon([plan.at(x, y) for x, y in box.footprint.outline()], box.rgb)
    pen.line([plan.at(x, y) for x, y in (end[:2], *planned)], PATH_COLOUR, _OVERSAMPLING, "curve")
    pen.line([plan.at(pose.x, pose.y) for pose in path], _DRIVEN, line, "curve")
    pen.circle(plan.at(*path[0][:2]), 1.5 * line, _DRIVEN)
    for each in candidates:
        pen.circle(plan.at(each.x, each.y), 2 * line, STATE_COLOURS[each.state], "white", _OVERSAMPLING)
    radius_m = max(BASE_RADIUS, 2 * line / plan.pixels_per_m)
    pen.circle(plan.at(end.x, end.y), radius_m * plan.pixels_per_m, "#222222")
    nose = end.x + radius_m * math.cos(end.yaw), end.y + radius_m * math.sin(end.yaw)
    pen.line([plan.at(end.x, end.y), plan.at(*nose)], "white", _OVERSAMPLING)
    return picture.reduce(_OVERSAMPLING)


@lru_cache(maxsize=4)
def _plan(source: Source, goal: str | None, size: int) -> _Plan:
    contents = loaded(source)
    occupancy, arrival = contents.occupancy, contents.arrival(goal or "")
    reachable = np.stack([axis[occupancy.reachable] for axis in occupancy.grid.centres()], axis=1)
    low, high = reachable.min(axis=0) - _MARGIN_M, reachable.max(axis=0) + _MARGIN_M
    span_m, (middle_x, middle_y) = float((high - low).max()), (low + high) / 2
    offsets = ((np.arange(size) + 0.5) / size - 0.5) * span_m
    x, y = np.meshgrid(middle_x + offsets, middle_y - offsets)
    pixel_m, clearance = span_m / size, occupancy.clearance(x, y)
    pixels = np.full((size, size, 3), _FLOOR, np.uint8)
    pixels[np.isfinite(arrival.gap(x, y))] = _ARRIVAL
    pixels[clearance < max(occupancy.grid.cell_m, pixel_m) / 2] = _FURNITURE
    pixels[occupancy.fine_grid.interpolated(occupancy.walls.astype(np.float32), x, y) > 0] = _WALL
    plan = _Plan(PIL.Image.fromarray(pixels), middle_x - span_m / 2, middle_y + span_m / 2, 1 / pixel_m)
    for xmin, ymin, xmax, ymax in arrival.footprints:
        PIL.ImageDraw.Draw(plan.picture).rectangle([plan.at(xmin, ymax), plan.at(xmax, ymin)], None, _GOAL, 3)
    return plan
