"""Kinds of thing that no shipped policy has trained on, for the suites `novel` and `absent`."""

import math
from collections.abc import Callable
from dataclasses import replace

from numpy.random import Generator

from mobile_vla.sim.kinds import Part, Shape, legs, slab, upright

_DARK = 0.12
_ON_ITS_SIDE = (math.pi / 2, 0.0, 0.0)


def _sofa(rng: Generator) -> Shape:
    half_x, half_y, seat = rng.uniform(0.2, 0.25), rng.uniform(0.42, 0.5), rng.uniform(0.17, 0.22)
    parts = [*legs(half_x, half_y, 0.05), replace(slab(half_x, half_y, 0.05, seat), shade=0.8)]
    parts.append(slab(0.05, half_y, seat, 2.6 * seat, x=0.05 - half_x))
    for side in (-1, 1):
        parts.append(slab(half_x, 0.05, seat, 1.8 * seat, y=side * (half_y - 0.05)))
        across, half = side * (half_y - 0.1) / 2, (half_y - 0.1) / 2
        parts.append(Part("ellipsoid", (half_x, half, 0.08), (0, across, seat + 0.02)))
        parts.append(Part("ellipsoid", (0.07, half, 0.8 * seat), (0.12 - half_x, across, 2 * seat)))
    return Shape(tuple(parts), half_x, half_y)


def _bed(rng: Generator) -> Shape:
    half_x, half_y, top = rng.uniform(0.42, 0.5), rng.uniform(0.25, 0.3), rng.uniform(0.2, 0.26)
    mattress = replace(slab(half_x - 0.03, half_y - 0.01, top / 2, top), shade=None)
    blanket = slab(0.7 * half_x, half_y, 0.4 * top, top + 0.015, x=0.27 * half_x)
    pillow = Part("ellipsoid", (0.1, 0.7 * half_y, 0.05), (0.14 - half_x, 0, top + 0.03), shade=None)
    ends = slab(0.02, half_y, 0.08, 2.2 * top, x=0.02 - half_x), slab(0.02, half_y, 0.08, 1.2 * top, x=half_x - 0.02)
    return Shape((*legs(half_x, half_y, top), mattress, blanket, pillow, *ends), half_x, half_y)


def _bench(rng: Generator) -> Shape:
    half_x, half_y, seat = rng.uniform(0.14, 0.17), rng.uniform(0.42, 0.52), rng.uniform(0.24, 0.3)
    parts = legs(half_x, half_y, seat)
    parts += [slab(0.28 * half_x, half_y, seat, seat + 0.025, x=at * half_x) for at in (-0.7, 0, 0.7)]
    parts += [slab(0.012, half_y, at * seat, at * seat + 0.06, x=0.04 - half_x) for at in (1.35, 1.7, 2.05)]
    parts += [slab(0.02, 0.02, seat, 2.2 * seat, 0.02 - half_x, side * (half_y - 0.05)) for side in (-1, 1)]
    return Shape(tuple(parts), half_x, half_y)


def _bookshelf(rng: Generator) -> Shape:
    half_x, half_y, gap = rng.uniform(0.11, 0.14), rng.uniform(0.26, 0.34), rng.uniform(0.24, 0.29)
    parts = [slab(half_x, 0.015, 0, 3 * gap, y=side * (half_y - 0.015)) for side in (-1, 1)]
    parts += [slab(half_x, half_y, level * gap, level * gap + 0.03) for level in range(4)]
    for level, place in ((level, place) for level in range(3) for place in range(7) if rng.random() < 0.8):
        book = slab(0.8 * half_x, 0.024, level * gap, (level + rng.uniform(0.65, 0.9)) * gap, y=(place - 3) * 0.062)
        parts.append(replace(book, shade=None if rng.random() < 0.3 else rng.uniform(0.3, 0.9)))
    return Shape(tuple(parts), half_x, half_y)


def _television(rng: Generator) -> Shape:
    half_x, half_y, foot = rng.uniform(0.1, 0.15), rng.uniform(0.26, 0.34), rng.uniform(0.08, 0.14)
    top = foot + 1.5 * half_y
    screen = replace(slab(half_x + 0.003, half_y - 0.05, foot + 0.06, top - 0.05), shade=_DARK)
    aerials = [
        Part("cylinder", (0.008, 0.008, 0.13), (0, -side * 0.07, top + 0.1), (side * 0.6, 0, 0), None)
        for side in (-1, 1)
    ]
    return Shape((*legs(half_x, half_y, foot), slab(half_x, half_y, foot, top), screen, *aerials), half_x, half_y)


def _umbrella(rng: Generator) -> Shape:
    radius, height = rng.uniform(0.3, 0.4), rng.uniform(0.55, 0.75)
    canopy = upright(radius, height, height + 0.45 * radius, solid="cone")
    return Shape((upright(0.1, 0, 0.03, None), upright(0.012, 0, height + 0.6 * radius, None), canopy), radius=radius)


def _car(rng: Generator) -> Shape:
    half_x, half_y, wheel = rng.uniform(0.32, 0.42), rng.uniform(0.15, 0.18), rng.uniform(0.07, 0.085)
    body, roof = 2.6 * wheel, 4.2 * wheel
    parts = [slab(half_x, half_y, 0.8 * wheel, body), slab(0.47 * half_x, half_y - 0.01, roof - 0.02, roof, -0.04)]
    parts.append(replace(slab(0.45 * half_x, half_y - 0.02, body, roof - 0.02, -0.04), shade=_DARK))
    for front, side in ((front, side) for front in (-1, 1) for side in (-1, 1)):
        at = (front * 0.6 * half_x, side * half_y, wheel)
        parts.append(Part("cylinder", (wheel, wheel, 0.025), at, _ON_ITS_SIDE, _DARK))
        parts.append(Part("cylinder", (wheel / 2, wheel / 2, 0.028), at, _ON_ITS_SIDE, None))
        parts.append(Part("ellipsoid", (0.01, 0.03, 0.025), (front * half_x, side * 0.1, 2 * wheel), shade=None))
    return Shape(tuple(parts), half_x + 0.01, half_y + 0.03)


def _teapot(rng: Generator) -> Shape:
    radius = rng.uniform(0.16, 0.22)
    top = 1.6 * radius
    parts = [upright(radius, 0, top, solid="ellipsoid"), upright(0.55 * radius, 0, 0.03)]
    parts += [upright(0.5 * radius, top - 0.04, top, 0.7), upright(0.03, top, top + 0.06, solid="ellipsoid")]
    parts.append(
        Part("cone", (0.25 * radius, 0.25 * radius, 0.7 * radius), (1.25 * radius, 0, 1.1 * radius), (0, 0.9, 0))
    )
    for angle in (step * math.pi / 5 for step in range(-3, 4)):
        at = (-radius * (1.1 + 0.45 * math.cos(angle)), 0, radius * (0.85 + 0.45 * math.sin(angle)))
        parts.append(Part("cylinder", (0.018, 0.018, 0.17 * radius), at, (0, angle, 0)))
    return Shape(tuple(parts), 1.8 * radius, radius)


NOVEL_KINDS: dict[str, Callable[[Generator], Shape]] = {
    "sofa": _sofa,
    "bed": _bed,
    "bench": _bench,
    "bookshelf": _bookshelf,
    "television": _television,
    "umbrella": _umbrella,
    "car": _car,
    "teapot": _teapot,
}
