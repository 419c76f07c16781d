"""Kinds of thing that are wide, stand on legs or overhang, for the suite `awkward`.

Where such a thing meets the floor says little of how near it is. A policy for things of any shape must learn that.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from numpy.random import Generator

from mobile_vla.sim.kinds import Part, Shape, legs, slab, upright


def _tree(rng: Generator) -> Shape:
    radius, trunk = rng.uniform(0.22, 0.42), rng.uniform(0.35, 0.8)
    parts = [upright(rng.uniform(0.015, 0.04), 0, trunk + radius / 2, None)]
    for around in (step * math.tau / 5 for step in range(5)):
        at = (radius / 2 * math.cos(around), radius / 2 * math.sin(around), trunk + radius * rng.uniform(0.4, 0.7))
        parts.append(Part("ellipsoid", (radius / 2, radius / 2, 0.4 * radius), at, shade=rng.uniform(0.75, 1)))
    return Shape(tuple(parts), radius=radius)


def _mushroom(rng: Generator) -> Shape:
    radius, stem = rng.uniform(0.18, 0.42), rng.uniform(0.25, 0.75)
    top = stem + radius * rng.uniform(0.4, 0.7)
    cap = upright(radius, stem, top, solid="ellipsoid")
    return Shape((upright(rng.uniform(0.02, 0.07), 0, (stem + top) / 2, None), cap), radius=radius)


def _fan(rng: Generator) -> Shape:
    radius, hub = rng.uniform(0.2, 0.33), rng.uniform(0.5, 0.85)
    parts = [upright(0.13, 0, 0.03, None), upright(0.015, 0, hub, None), upright(0.06, hub - 0.06, hub + 0.06)]
    for around in (step * math.tau / 5 for step in range(5)):
        at = (0.06, -0.55 * radius * math.sin(around), hub + 0.55 * radius * math.cos(around))
        parts.append(Part("ellipsoid", (0.04, 0.25 * radius, 0.45 * radius), at, (around, 0, 0)))
    return Shape(tuple(parts), radius=radius)


def _desk(rng: Generator) -> Shape:
    half_x, half_y, top = rng.uniform(0.17, 0.3), rng.uniform(0.38, 0.55), rng.uniform(0.3, 0.65)
    drawers = [
        slab(half_x, 0.13, top - 0.11 * row - 0.14, top - 0.11 * row - 0.04, y=half_y - 0.13)
        for row in range(int(rng.integers(1, 3)))
    ]
    return Shape((*legs(half_x, half_y, top), slab(half_x, half_y, top - 0.03, top), *drawers), half_x, half_y)


def _piano(rng: Generator) -> Shape:
    half_x, half_y, keys = rng.uniform(0.17, 0.24), rng.uniform(0.35, 0.52), rng.uniform(0.28, 0.42)
    parts = [*legs(half_x, half_y, keys), slab(half_x, half_y, keys - 0.06, keys)]
    parts.append(slab(half_x / 2, half_y, 0.03, keys * rng.uniform(1.5, 2), -half_x / 2))
    parts.append(replace(slab(half_x / 2, half_y - 0.03, keys, keys + 0.03, half_x / 2), shade=None))
    for place in (-7, -6, -4, -3, -2, 0, 1, 3, 4, 5, 7):
        parts.append(replace(slab(half_x / 3, 0.014, keys, keys + 0.05, half_x / 3, place * half_y / 9), shade=0.1))
    return Shape(tuple(parts), half_x, half_y)


def _cart(rng: Generator) -> Shape:
    half_x, half_y, wheel = rng.uniform(0.3, 0.5), rng.uniform(0.18, 0.3), rng.uniform(0.05, 0.11)
    rim, lying = 2 * wheel + rng.uniform(0.06, 0.22), (math.pi / 2, 0.0, 0.0)
    parts = [replace(slab(half_x, half_y, 1.6 * wheel, rim), shade=rng.uniform(0.7, 1))]
    parts.append(
        replace(slab(half_x - 0.04, half_y - 0.04, rim, rim + 0.02), shade=None if rng.random() < 0.5 else 0.4)
    )
    parts += [slab(0.015, 0.015, rim, rim + 0.3, 0.015 - half_x, side * (half_y - 0.02)) for side in (-1, 1)]
    parts.append(slab(0.015, half_y, rim + 0.27, rim + 0.3, 0.015 - half_x))
    for front, side in ((front, side) for front in (-0.7, 0.7) for side in (-1, 1)):
        parts.append(Part("cylinder", (wheel, wheel, 0.015), (front * half_x, side * half_y, wheel), lying, 0.15))
    return Shape(tuple(parts), half_x, half_y + 0.015)


def _airplane(rng: Generator) -> Shape:
    half, body = rng.uniform(0.3, 0.48), rng.uniform(0.14, 0.3)
    parts = [Part("ellipsoid", (half, half / 5, half / 5), (0, 0, body)), upright(0.02, 0, body, None)]
    parts.append(Part("ellipsoid", (half / 5, half, 0.025), (half / 10, 0, body), shade=0.85))
    parts.append(Part("ellipsoid", (half / 8, half / 2.5, 0.02), (-0.85 * half, 0, body)))
    parts.append(Part("ellipsoid", (half / 7, 0.02, half / 3), (-0.85 * half, 0, body + half / 4), (0, -0.4, 0)))
    return Shape(tuple(parts), radius=half)


def _horse(rng: Generator) -> Shape:
    half, back = rng.uniform(0.2, 0.36), rng.uniform(0.28, 0.55)
    parts = [*legs(0.8 * half, 0.3 * half, back), Part("ellipsoid", (half, 0.36 * half, 0.4 * half), (0, 0, back))]
    neck, head = (0.85 * half, 0, back + 0.45 * half), (1.2 * half, 0, back + 0.75 * half)
    parts.append(Part("ellipsoid", (0.2 * half, 0.15 * half, 0.5 * half), neck, (0, 0.5, 0)))
    parts.append(Part("ellipsoid", (0.3 * half, 0.13 * half, 0.15 * half), head, (0, 0.6, 0)))
    parts.append(Part("ellipsoid", (0.03, 0.03, 0.45 * half), (-1.1 * half, 0, back - 0.2 * half), (0, 0.4, 0), 0.3))
    return Shape(tuple(parts), 1.45 * half, 0.36 * half)


def _fridge(rng: Generator) -> Shape:
    half, top = rng.uniform(0.17, 0.3), rng.uniform(0.7, 1.3)
    doors = slab(half, half, 0.02, 0.64 * top), slab(half, half, 0.66 * top, top)
    handles = [
        replace(slab(0.015, 0.015, low * top, high * top, half + 0.015, 0.7 * half), shade=None)
        for low, high in ((0.35, 0.6), (0.7, 0.85))
    ]
    return Shape((replace(slab(half - 0.01, half - 0.01, 0, top), shade=0.15), *doors, *handles), half + 0.03, half)


AWKWARD_KINDS: dict[str, Callable[[Generator], Shape]] = {
    "tree": _tree,
    "mushroom": _mushroom,
    "fan": _fan,
    "desk": _desk,
    "piano": _piano,
    "cart": _cart,
    "airplane": _airplane,
    "horse": _horse,
    "fridge": _fridge,
}
