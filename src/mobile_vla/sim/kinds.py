"""The things that stand in a room, built from simple solids."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from numpy.random import Generator

from mobile_vla.core.actions import Triple


@dataclass(frozen=True)
class Part:
    solid: Literal["box", "ellipsoid", "cylinder", "cone"]
    half_size: Triple
    centre: Triple
    euler: Triple = (0.0, 0.0, 0.0)
    shade: float | None = 1.0
    """A factor on the thing's colour. None is a neutral grey."""


@dataclass(frozen=True)
class Shape:
    """Parts, and the footprint under all of them: a rectangle's half-sizes, or a radius."""

    parts: tuple[Part, ...]
    half_x: float = 0.0
    half_y: float = 0.0
    radius: float = 0.0


def slab(half_x: float, half_y: float, bottom: float, top: float, x: float = 0.0, y: float = 0.0) -> Part:
    return Part("box", (half_x, half_y, (top - bottom) / 2), (x, y, (top + bottom) / 2))


def upright(
    radius: float,
    bottom: float,
    top: float,
    shade: float | None = 1.0,
    solid: Literal["ellipsoid", "cylinder", "cone"] = "cylinder",
) -> Part:
    return Part(solid, (radius, radius, (top - bottom) / 2), (0, 0, (top + bottom) / 2), shade=shade)


def legs(half_x: float, half_y: float, height: float) -> list[Part]:
    leg = 0.025
    return [slab(leg, leg, 0, height, i * (half_x - leg), j * (half_y - leg)) for i in (-1, 1) for j in (-1, 1)]


def _box(rng: Generator) -> Shape:
    half_x, half_y, half_z = rng.uniform(0.11, 0.27) * rng.uniform(0.85, 1.15, 3)
    return Shape((slab(half_x, half_y, 0, 2 * half_z),), half_x, half_y)


def _ball(rng: Generator) -> Shape:
    radius = rng.uniform(0.11, 0.28)
    return Shape((upright(radius, 0, 2 * radius, solid="ellipsoid"),), radius=radius)


def _cone(rng: Generator) -> Shape:
    radius = rng.uniform(0.15, 0.25)
    return Shape((upright(radius, 0, radius * rng.uniform(2.4, 3.2), solid="cone"),), radius=radius)


def _barrel(rng: Generator) -> Shape:
    radius = rng.uniform(0.17, 0.26)
    height = radius * rng.uniform(2.8, 3.4)
    hoops = [upright(radius + 0.008, at * height - 0.025, at * height + 0.025, 0.3) for at in (0.27, 0.73)]
    return Shape((upright(radius, 0, height), *hoops), radius=radius + 0.008)


def _basket(rng: Generator) -> Shape:
    half_x, half_y, height = rng.uniform(0.22, 0.3), rng.uniform(0.16, 0.21), rng.uniform(0.22, 0.3)
    parts = [slab(half_x, half_y, 0, 0.03), *legs(half_x, half_y, height)]
    for side in (-1, 1):
        for top in (0.4 * height, 0.7 * height, height):
            bottom = top - 0.17 * height
            parts.append(slab(half_x, 0.008, bottom, top, y=side * (half_y - 0.008)))
            parts.append(slab(0.008, half_y, bottom, top, x=side * (half_x - 0.008)))
        parts.append(slab(0.02, 0.015, height, 1.8 * height, y=side * (half_y - 0.015)))
    parts.append(slab(0.02, half_y, 1.8 * height, 1.8 * height + 0.03))
    return Shape(tuple(parts), half_x, half_y)


def _chair(rng: Generator) -> Shape:
    half, seat = rng.uniform(0.17, 0.23), rng.uniform(0.3, 0.42)
    back = slab(0.025, half, seat, seat * rng.uniform(1.9, 2.2), x=0.025 - half)
    return Shape((*legs(half, half, seat), slab(half, half, seat - 0.06, seat), back), half, half)


def _table(rng: Generator) -> Shape:
    half_x, half_y, height = rng.uniform(0.3, 0.42), rng.uniform(0.22, 0.3), rng.uniform(0.38, 0.55)
    return Shape((*legs(half_x, half_y, height), slab(half_x, half_y, height - 0.07, height)), half_x, half_y)


def _cup(rng: Generator) -> Shape:
    radius = rng.uniform(0.12, 0.17)
    height, out = radius * rng.uniform(2.0, 2.5), 1.75 * radius
    handle = [slab(0.4 * radius, 0.025, at * height - 0.02, at * height + 0.02, 1.35 * radius) for at in (0.25, 0.8)]
    handle.append(slab(0.02, 0.025, 0.25 * height, 0.8 * height, out - 0.02))
    rim = upright(1.04 * radius, 0.88 * height, height, None)
    inside = upright(0.85 * radius, 0.9 * height, height + 0.004, 0.2)
    return Shape((upright(radius, 0, 0.9 * height), rim, inside, *handle), out, 1.04 * radius)


def _plant(rng: Generator) -> Shape:
    pot, half_leaf = rng.uniform(0.16, 0.24), rng.uniform(0.2, 0.27)
    parts = [upright(0.6 * pot, 0, pot, None)]
    for index in range(7):
        around, lean = index * math.tau / 6, rng.uniform(0.35, 0.6) if index else 0.0
        out, up = half_leaf * math.sin(lean), half_leaf * math.cos(lean)
        centre = (out * math.cos(around), out * math.sin(around), pot + up - 0.03)
        parts.append(Part("ellipsoid", (0.035, 0.06, half_leaf), centre, (0, lean, around), rng.uniform(0.8, 1)))
    return Shape(tuple(parts), radius=2 * half_leaf * math.sin(0.6) + 0.01)


def _bottle(rng: Generator) -> Shape:
    radius = rng.uniform(0.09, 0.13)
    body = radius * rng.uniform(3.0, 3.8)
    shoulder = upright(radius, body - radius, body + radius, solid="ellipsoid")
    neck, cap = (
        upright(0.38 * radius, body, 1.65 * body),
        upright(0.45 * radius, 1.65 * body, 1.76 * body, None),
    )
    return Shape((upright(radius, 0, body), shoulder, neck, cap), radius=radius)


def _lamp(rng: Generator) -> Shape:
    radius, pole = rng.uniform(0.16, 0.22), rng.uniform(0.38, 0.55)
    shade = upright(radius, pole, pole + 1.3 * radius, solid="cone")
    return Shape((upright(0.8 * radius, 0, 0.06), upright(0.028, 0, pole), shade), radius=radius)


def _ladder(rng: Generator) -> Shape:
    half_x, half_y, height = rng.uniform(0.17, 0.23), rng.uniform(0.17, 0.22), rng.uniform(0.65, 0.9)
    lean, length = math.atan2(half_x, height), math.hypot(half_x, height)
    parts = []
    for face in (-1, 1):
        for side in (-1, 1):
            centre = (face * half_x / 2, side * half_y, height / 2)
            parts.append(Part("box", (0.025, 0.02, length / 2), centre, (0, -face * lean, 0)))
        for at in (0.22, 0.47, 0.72, 0.97):
            parts.append(slab(0.025, half_y, at * height - 0.025, at * height + 0.025, face * half_x * (1 - at)))
    return Shape(tuple(parts), half_x + 0.025, half_y + 0.02)


KINDS: dict[str, Callable[[Generator], Shape]] = {
    "box": _box,
    "ball": _ball,
    "cone": _cone,
    "barrel": _barrel,
    "basket": _basket,
    "chair": _chair,
    "table": _table,
    "cup": _cup,
    "plant": _plant,
    "bottle": _bottle,
    "lamp": _lamp,
    "ladder": _ladder,
}
