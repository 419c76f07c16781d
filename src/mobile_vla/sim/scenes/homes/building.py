"""The meshes of a floor plan: floors, walls, skirting boards, door frames, rugs and the ceiling."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mobile_vla.sim.scenes.homes.floor_plan import HALF_WALL_M, Box, Doorway, FloorPlan
from mobile_vla.sim.scenes.homes.surfaces import Finish, Finishes, draw_paint
from mobile_vla.sim.scenes.meshes import Mesh

_LINTEL_M = 2.05
_RUG_M = 0.008
_Block = tuple[Box, float, float]
"""A rectangle, and the heights of its bottom and its top."""


def build(plan: FloorPlan, finishes: Finishes, rng: Generator) -> dict[str, list[Mesh]]:
    """By the names of their bodies: `floor`, `walls` and `ceiling`."""
    floors, walls = [], []
    trim = Finish(draw_paint(rng, 0.25))
    covering, paint = finishes.floor(), finishes.wall()
    for index, room in enumerate(plan.rooms):
        covering = finishes.floor() if rng.random() < 0.5 else covering
        paint = finishes.wall() if rng.random() < 0.6 else paint
        floors.append(_blocks([(room.box, -0.05, 0.0)], covering))
        if rng.random() < 0.45:
            half_size = room.box.size * rng.uniform(0.15, 0.3, 2)
            centre = room.box.centre + room.box.size * rng.uniform(-0.15, 0.15, 2)
            floors.append(_blocks([(Box.around(centre, half_size), 0.0, _RUG_M)], finishes.rug()))
        doorways = [door for door in plan.doorways if index in door.rooms]
        spans, lintels = _walls(room.box, doorways)
        above = [(box, _LINTEL_M, plan.ceiling_m) for box in lintels]
        walls.append(_blocks([(box, 0.0, plan.ceiling_m) for box in spans] + above, paint))
        if rng.random() < 0.6:
            height = rng.uniform(0.05, 0.14)
            walls.append(_blocks([(box.grown(0.01), 0.0, height) for box in spans], trim))
    if rng.random() < 0.6:
        walls.append(_blocks([block for door in plan.doorways for block in _frame(door)], trim))
    ceiling = [(room.box, plan.ceiling_m, plan.ceiling_m + 0.05) for room in plan.rooms]
    return {"floor": floors, "walls": walls, "ceiling": [_blocks(ceiling, Finish(draw_paint(rng, 0.8)))]}


def _walls(room: Box, doorways: Sequence[Doorway]) -> tuple[list[Box], list[Box]]:
    """The room's own half of each wall: the spans between doorways, and those over them."""
    spans, lintels = [], []
    for axis in range(2):
        for rest in room.cut(axis, room.low[axis] + HALF_WALL_M)[0], room.cut(axis, room.high[axis] - HALF_WALL_M)[1]:
            gaps = [door.box for door in doorways if door.axis == axis and door.box.overlaps(rest)]
            for gap in sorted(gaps, key=lambda box: box.low[1 - axis]):
                span, rest = rest.cut(1 - axis, gap.low[1 - axis])
                lintel, rest = rest.cut(1 - axis, gap.high[1 - axis])
                spans.append(span)
                lintels.append(lintel)
            spans.append(rest)
    return spans, lintels


def _frame(door: Doorway) -> list[_Block]:
    along, through = np.eye(2)[1 - door.axis], np.eye(2)[door.axis]
    half_size = 0.04 * along + (HALF_WALL_M + 0.02) * through
    out = (door.box.size / 2 + 0.025) * along
    jambs = [(Box.around(door.box.centre + side * out, half_size), 0.0, _LINTEL_M) for side in (-1, 1)]
    return [*jambs, (door.box.grown(0.065 * along + 0.02 * through), _LINTEL_M - 0.02, _LINTEL_M + 0.06)]


def _blocks(blocks: Sequence[_Block], finish: Finish) -> Mesh:
    vertices, uv, normals = [], [], []
    for box, bottom, top in blocks:
        bounds = np.array([(*box.low, bottom), (*box.high, top)])
        for axis, side in ((axis, side) for axis in range(3) for side in range(2)):
            first, second = (axis + 1) % 3, (axis + 2) % 3
            corners = np.full((4, 3), bounds[side, axis])
            corners[:, first], corners[:, second] = bounds[[0, 1, 1, 0], first], bounds[[0, 0, 1, 1], second]
            vertices.append(corners if side else corners[::-1])
            uv.append(np.delete(vertices[-1], axis, axis=1) / finish.tile_m)
            normals.append(np.tile(np.eye(3)[axis] * (2 * side - 1), (4, 1)))
    faces = (4 * np.arange(len(vertices))[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])).reshape(-1, 3)
    return Mesh(np.vstack(vertices), faces, (*finish.colour, 1.0), np.vstack(uv), finish.texture, np.vstack(normals))
