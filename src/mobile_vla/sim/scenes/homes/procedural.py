"""Plain furniture of boxes and cylinders, in endless variety, for training. Its front is towards -y."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull

from mobile_vla.core.actions import Triple
from mobile_vla.sim.scenes.homes.surfaces import draw_paint, draw_wood
from mobile_vla.sim.scenes.meshes import Mesh

_DARK, _STEEL = (0.08, 0.08, 0.09), (0.7, 0.7, 0.72)
_RING = np.exp(1j * np.linspace(0, math.tau, 14, endpoint=False))
_Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class ProceduralModel:
    size: tuple[float, float, float]
    meshes: tuple[Mesh, ...]
    elevation: float = 0.0


class _Parts:
    """Convex solids, by their colour. `width` and `depth` are those of the carcass, whose front is at y = 0."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.solids: dict[Triple, list[np.ndarray]] = defaultdict(list)
        self.colour: Triple = draw_wood(rng) if rng.random() < 0.5 else draw_paint(rng, 0.2)
        self.width = self.depth = 0.0

    def box(self, x: _Span, y: _Span, z: _Span, colour: Triple | None = None) -> None:
        self.solids[colour or self.colour].append(np.array(np.meshgrid(x, y, z)).reshape(3, -1).T)

    def cone(self, x: float, y: float, z: _Span, radii: _Span, colour: Triple) -> None:
        rings = [np.c_[x + r * _RING.real, y + r * _RING.imag, np.full(14, at)] for at, r in zip(z, radii, strict=True)]
        self.solids[colour].append(np.vstack(rings))

    def dial(self, x: float, z: float, radius: float, out: float, colour: Triple) -> None:
        rings = [np.c_[x + radius * _RING.real, np.full(14, y), z + radius * _RING.imag] for y in (0, -out)]
        self.solids[colour].append(np.vstack(rings))

    def carcass(self, width: _Span, depth: _Span, z: _Span) -> None:
        self.width, self.depth = self.rng.uniform(*width), self.rng.uniform(*depth)
        self.box((0, self.width), (0, self.depth), z)
        for x in (0.02, self.width - 0.06) if z[0] else ():
            for y in (0.02, self.depth - 0.06):
                self.box((x, x + 0.04), (y, y + 0.04), (0, z[0]))

    def appliance(self, height: float, width: _Span = (0.55, 0.65)) -> None:
        grey = self.rng.choice([0.97, 0.92, 0.7, 0.55, 0.25])
        self.colour = (grey, grey, grey)
        self.carcass(width, (0.55, 0.68), (0, height))

    def fronts(self, columns: int, levels: list[float], upright_handles: bool) -> None:
        """Doors or drawers between the heights in `levels`, with a dark gap around each."""
        rng, (red, green, blue) = self.rng, self.colour
        shade, length = rng.uniform(0.3, 0.85), rng.choice([0.015, 0.06, 0.12])
        handle = (_STEEL, _DARK, self.colour)[rng.integers(3)]
        self.box(
            (0.01, self.width - 0.01), (-0.002, 0), (levels[0], levels[-1]), (shade * red, shade * green, shade * blue)
        )
        for column, (left, right) in enumerate(pairwise(np.linspace(0.01, self.width - 0.01, columns + 1))):
            for bottom, top in pairwise(levels):
                self.box((left + 0.005, right - 0.005), (-0.02, 0), (bottom + 0.006, top - 0.006))
                x, z = (left + right) / 2, (bottom + top) / 2
                if upright_handles:
                    x, z = left + 0.06 if column % 2 else right - 0.06, np.clip(1.1, bottom + 0.17, top - 0.17)
                half_x, half_z = (0.012, length) if upright_handles else (length, 0.012)
                self.box((x - half_x, x + half_x), (-0.05, 0), (z - half_z, z + half_z), handle)


def _wardrobe(parts: _Parts) -> None:
    doors, height = int(parts.rng.integers(2, 4)), parts.rng.uniform(1.8, 2.25)
    parts.carcass((0.4 * doors, 0.6 * doors), (0.5, 0.62), (parts.rng.choice([0, 0.08]), height))
    parts.fronts(doors, [0.1, height - 0.03], True)


def _chest_of_drawers(parts: _Parts) -> None:
    height = parts.rng.uniform(0.7, 1.15)
    parts.carcass((0.7, 1.4), (0.4, 0.55), (parts.rng.choice([0, 0.08]), height))
    parts.fronts(1 + (parts.width > 1.15), np.linspace(0.1, height - 0.03, parts.rng.integers(4, 7)).tolist(), False)


def _nightstand(parts: _Parts) -> None:
    height, legs = parts.rng.uniform(0.45, 0.62), parts.rng.choice([0, 0.05, 0.15, 0.3])
    parts.carcass((0.36, 0.55), (0.32, 0.45), (legs, height))
    parts.fronts(
        1, np.linspace(legs + 0.02, height - 0.02, 2 if legs > 0.2 else parts.rng.integers(2, 5)).tolist(), False
    )


def _tv_stand(parts: _Parts) -> None:
    height = parts.rng.uniform(0.38, 0.58)
    parts.carcass((1.0, 1.9), (0.35, 0.5), (parts.rng.choice([0, 0.1]), height))
    parts.fronts(int(parts.rng.integers(2, 5)), [0.11, height - parts.rng.choice([0.02, 0.16])], False)


def _bookcase(parts: _Parts) -> None:
    rng = parts.rng
    width, depth, height = rng.uniform((0.5, 0.25, 1.1), (1.3, 0.4, 2.15))
    for x in (0, width):
        parts.box((x - 0.012, x + 0.012), (0, depth), (0, height))
    if rng.random() < 0.7:
        parts.box((0, width), (depth - 0.01, depth), (0, height))
    bindings, full = [draw_paint(rng, 0.2) for _ in range(4)], rng.choice([0, 0.5, 0.9])
    for z in np.linspace(0.06, height, round(height / 0.35) + 1):
        parts.box((0, width), (0, depth), (z - 0.025, z))
        for x in np.arange(0.02, width - 0.06, 0.06) if z < height and rng.random() < full else ():
            parts.box((x, x + 0.05), (0.03, depth - 0.02), (z, z + rng.uniform(0.17, 0.26)), bindings[rng.integers(4)])


def _refrigerator(parts: _Parts) -> None:
    height = parts.rng.uniform(1.5, 1.95)
    parts.appliance(height, (0.55, 0.8))
    parts.fronts(1, [0.05, height * parts.rng.choice([0.35, 0.42, 0.7]), height], True)


def _stove(parts: _Parts) -> None:
    parts.appliance(0.86, (0.55, 0.75))
    width = parts.width
    parts.fronts(1, [0.14, 0.72], False)
    parts.box((0.1, width - 0.1), (-0.055, 0), (parts.rng.uniform(0.22, 0.35), 0.58), _DARK)
    parts.box((0.06, width - 0.06), (-0.06, 0), (0.65, 0.67), _STEEL)
    for x in np.linspace(0.1, width - 0.1, parts.rng.integers(4, 7)):
        parts.dial(x, 0.79, 0.02, 0.025, _DARK if parts.colour[0] > 0.5 else _STEEL)
    for x, y in ((x, y) for x in (0.27, 0.73) for y in (0.16, 0.42)):
        parts.cone(x * width, y, (0.86, 0.875), (0.09, 0.09), _DARK)


def _washing_machine(parts: _Parts) -> None:
    parts.appliance(0.85)
    radius = parts.rng.uniform(0.16, 0.22)
    parts.dial(parts.width / 2, 0.42, radius, 0.025, _STEEL)
    parts.dial(parts.width / 2, 0.42, 0.75 * radius, 0.035, (0.2, 0.22, 0.28))
    parts.dial(parts.width * parts.rng.uniform(0.5, 0.85), 0.77, 0.03, 0.025, _STEEL)
    parts.box((0.04, 0.2), (-0.008, 0), (0.74, 0.81), _STEEL)


def _dishwasher(parts: _Parts) -> None:
    parts.appliance(0.85)
    parts.box((0.01, parts.width - 0.01), (-0.02, 0), (0.1, 0.71))
    parts.box(
        (0.01, parts.width - 0.01), (-0.02, 0), (0.72, 0.83), (_STEEL, _DARK, parts.colour)[parts.rng.integers(3)]
    )
    parts.box((0.2, parts.width - 0.2), (-0.04, 0), (0.66, 0.685), _STEEL)
    parts.dial(parts.width - 0.1, 0.775, 0.022, 0.04, _STEEL)


def _television(parts: _Parts) -> None:
    width = parts.rng.uniform(0.6, 1.3)
    top, grey = 0.08 + 0.6 * width, parts.rng.uniform(0.02, 0.3)
    parts.box(
        (0, width),
        (0, parts.rng.choice([0.04, 0.08, 0.3])),
        (0.08, top),
        (_DARK, _STEEL)[int(parts.rng.random() < 0.2)],
    )
    parts.box((0.025, width - 0.025), (-0.003, 0), (0.11, top - 0.025), (grey, grey, grey * 1.15))
    parts.box((0.45 * width, 0.55 * width), (0.01, 0.04), (0, 0.1), _DARK)
    parts.box((0.3 * width, 0.7 * width), (-0.08, 0.14), (0, 0.02), _DARK)


def _floor_lamp(parts: _Parts) -> None:
    rng = parts.rng
    height, metal = rng.uniform(1.35, 1.85), (_DARK, _STEEL, parts.colour)[rng.integers(3)]
    parts.cone(0, 0, (0, 0.03), (0.15, 0.13), metal)
    parts.cone(0, 0, (0, height), (0.014, 0.014), metal)
    if rng.random() < 0.7:
        parts.cone(0, 0, (height - 0.28, height), (0.2, rng.uniform(0.1, 0.2)), draw_paint(rng, 0.7))
    else:
        parts.cone(0, 0, (height - 0.07, height), (0.03, 0.17), metal)


BUILDERS: dict[str, Callable[[_Parts], None]] = {
    "bookcase": _bookcase,
    "chest of drawers": _chest_of_drawers,
    "dishwasher": _dishwasher,
    "floor lamp": _floor_lamp,
    "nightstand": _nightstand,
    "refrigerator": _refrigerator,
    "stove": _stove,
    "television": _television,
    "tv stand": _tv_stand,
    "wardrobe": _wardrobe,
    "washing machine": _washing_machine,
}


def draw_model(category: str, rng: Generator) -> ProceduralModel:
    parts = _Parts(rng)
    BUILDERS[category](parts)
    corners = np.vstack([solid for solids in parts.solids.values() for solid in solids])
    low, high = corners.min(axis=0), corners.max(axis=0)
    foot = np.append((low + high)[:2] / 2, 0)
    meshes = []
    for colour, solids in parts.solids.items():
        vertices = np.vstack([_triangles(solid) for solid in solids]).reshape(-1, 3) - foot
        meshes.append(Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3), (*colour, 1.0)))
    width, depth, height = (high - low).tolist()
    return ProceduralModel((width, depth, height), tuple(meshes))


def _triangles(corners: np.ndarray) -> np.ndarray:
    """(F, 3, 3): the convex hull's faces, all turned outwards."""
    hull = ConvexHull(corners)
    triangles = corners[hull.simplices]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    outwards = (normals * hull.equations[:, :3]).sum(axis=1) > 0
    return np.where(outwards[:, None, None], triangles, triangles[:, ::-1])
