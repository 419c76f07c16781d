"""A room and a path through it, from above."""

import math
from collections.abc import Sequence

import PIL.Image
import PIL.ImageDraw

from mobile_vla.core.motion import Pose
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import BASE_RADIUS
from mobile_vla.sim.paths import CELL_M, DistanceField
from mobile_vla.sim.wandering import Wander
from mobile_vla.sim.world import SUCCESS_RADIUS, Room, Thing

_OVERSAMPLING = 3
_ARRIVAL = "#d3ecd8"


def draw_overhead(
    room: Room, path: Sequence[Pose], size: int, target: Thing | None = None, wander: Wander | None = None
) -> PIL.Image.Image:
    """With a `target`, the floor near enough to count as arriving is shaded; or else its way, if it wanders."""
    full = size * _OVERSAMPLING
    scale = 0.47 * full / max(room.half_x, room.half_y)
    picture = PIL.Image.new("RGB", (full, full), "white")
    pen = PIL.ImageDraw.Draw(picture)

    def at(x: float, y: float) -> tuple[float, float]:
        return full / 2 + scale * x, full / 2 - scale * y

    def fill(spot: Footprint, colour: str | tuple[int, ...], margin: float = 0.0) -> None:
        pen.polygon([at(x, y) for x, y in spot.outline(margin)], colour)

    fill(Footprint(0, 0, 0, room.half_x, room.half_y), "#f3f3f0")
    if wander:
        pen.line([at(each.real, each.imag) for each in wander.places], _ARRIVAL, 5 * _OVERSAMPLING, "curve")
    elif target and room.walls:
        for x, y in DistanceField(room, target).within(SUCCESS_RADIUS):
            pen.circle(at(x, y), scale * CELL_M, _ARRIVAL)
    elif target:
        fill(target.footprint, _ARRIVAL, SUCCESS_RADIUS)
    beyond = full / scale
    pen.rectangle(
        [at(-room.half_x - beyond, room.half_y + beyond), at(room.half_x + beyond, -room.half_y - beyond)],
        outline="white",
        width=full,
    )
    pen.rectangle([at(-room.half_x, room.half_y), at(room.half_x, -room.half_y)], outline="grey", width=_OVERSAMPLING)
    for wall in room.walls:
        fill(wall, "grey")
    if room.barrier:
        fill(room.barrier.footprint, "dimgrey")
    for thing in room.things:
        fill(thing.footprint, tuple(round(255 * channel) for channel in thing.rgb))
        below = at(thing.footprint.x, thing.footprint.y - thing.footprint.reach)
        pen.text(below, thing.kind, "black", anchor="ma", font_size=10 * _OVERSAMPLING)
    pen.line([at(pose.x, pose.y) for pose in path], "#1b5fa8", 2 * _OVERSAMPLING, "curve")
    pen.circle(at(*path[0][:2]), 3 * _OVERSAMPLING, "#1b5fa8")
    end = path[-1]
    pen.circle(at(end.x, end.y), scale * BASE_RADIUS, "#222222")
    nose = end.x + BASE_RADIUS * math.cos(end.yaw), end.y + BASE_RADIUS * math.sin(end.yaw)
    pen.line([at(end.x, end.y), at(*nose)], "white", 2 * _OVERSAMPLING)
    return picture.reduce(_OVERSAMPLING)
