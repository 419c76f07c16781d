"""Colours, surfaces and light, drawn at random. Evaluation has patterns and colour-kind pairs of its own."""

import colorsys
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from mobile_vla.core.actions import Triple
from mobile_vla.core.images import Image
from mobile_vla.sim.kinds import KINDS

COLOURS = {
    "purple": (268, 298),
    "orange": (22, 34),
    "green": (100, 145),
    "yellow": (50, 62),
    "blue": (208, 242),
    "red": (-8, 6),
}
"""Ranges of hue, in degrees."""

HELD_OUT_PAIRS = frozenset((list(COLOURS)[index % len(COLOURS)], kind) for index, kind in enumerate(KINDS))
"""One colour for each kind, which no training scene or sentence holds."""

_TEXELS = 64
_U, _V = np.meshgrid(*[np.arange(_TEXELS) / _TEXELS] * 2)
_Pattern = Callable[[Generator], NDArray[np.generic]]


def _noise(rng: Generator, sigma: tuple[float, float]) -> NDArray[np.float64]:
    field = gaussian_filter(rng.random(_U.shape), sigma, mode="wrap")
    return (field - field.min()) / np.ptp(field)


TRAINING_PATTERNS: dict[str, _Pattern] = {
    "plain": lambda rng: np.zeros_like(_U),
    "checker": lambda rng: (_U < 0.5) ^ (_V < 0.5),
    "stripes": lambda rng: rng.choice([_U, _V]) * 2 % 1 < rng.uniform(0.2, 0.6),
    "tiles": lambda rng: np.minimum(_U * 2 % 1, _V * 2 % 1) < rng.uniform(0.04, 0.14),
    "blotches": lambda rng: _noise(rng, (rng.uniform(0.5, 4),) * 2),
    "grain": lambda rng: _noise(rng, (rng.uniform(0.6, 2), 12)),
    "triangles": lambda rng: _U * 2 % 1 > _V * 2 % 1,
}
EVALUATION_PATTERNS: dict[str, _Pattern] = {
    "bricks": lambda rng: (_V * 4 % 1 < 0.13) | ((_U * 2 + np.floor(_V * 4) / 2) % 1 < 0.07),
    "dots": lambda rng: np.hypot(_U * 3 % 1 - 0.5, _V * 3 % 1 - 0.5) < rng.uniform(0.15, 0.3),
    "waves": lambda rng: 0.5 + 0.5 * np.sin(math.tau * 2 * _U + 2 * np.sin(math.tau * _V)),
    "marble": lambda rng: np.abs(np.sin(7 * _noise(rng, (6, 6)))),
}


@dataclass(frozen=True, eq=False)
class Surface:
    pattern: str
    texels: Image
    tile_m: float


@dataclass(frozen=True)
class Light:
    direction: Triple
    colour: Triple


@dataclass(frozen=True)
class Look:
    floor: Surface
    walls: Surface
    barrier: Surface
    wall_height: float
    sky: tuple[Triple, Triple]
    sun: Light
    headlight: float
    ambient: float
    gloss: float
    shadows: bool
    floor_reflectance: float


def draw_colour(name: str, rng: Generator) -> Triple:
    darkest = 0.8 if name in ("yellow", "orange") else 0.55
    hue = rng.uniform(*COLOURS[name]) / 360 % 1
    return colorsys.hsv_to_rgb(hue, rng.uniform(0.68, 1), rng.uniform(darkest, 1))


def _muted(rng: Generator, most_saturation: float, darkest: float) -> Triple:
    return colorsys.hsv_to_rgb(rng.random(), most_saturation * rng.random() ** 2, rng.uniform(darkest, 0.95))


def _draw_surface(rng: Generator, patterns: dict[str, _Pattern], most_saturation: float) -> Surface:
    name = str(rng.choice(list(patterns)))
    base = np.array(_muted(rng, most_saturation, 0.3))
    other = base * rng.uniform(0.45, 1.25) + rng.uniform(-0.05, 0.05, 3) * most_saturation
    mix = patterns[name](rng).astype(float)[..., None]
    texels = (np.clip(base + mix * (other - base), 0, 1) * 255).astype(np.uint8)
    return Surface(name, texels, rng.uniform(0.4, 1.6))


def draw_look(rng: Generator, held_out: bool) -> Look:
    patterns = EVALUATION_PATTERNS if held_out else TRAINING_PATTERNS
    strength = math.exp(rng.uniform(math.log(0.7), math.log(1.5)))
    red, green, blue = strength * rng.uniform(0.3, 0.65) * rng.uniform(0.9, 1.1, 3)
    return Look(
        floor=_draw_surface(rng, patterns, 0.65),
        walls=_draw_surface(rng, patterns, 0.5),
        barrier=_draw_surface(rng, patterns, 0.2),
        wall_height=rng.uniform(0.5, 3.0),
        sky=(_muted(rng, 0.6, 0.0), _muted(rng, 0.6, 0.0)),
        sun=Light((rng.uniform(-0.8, 0.8), rng.uniform(-0.8, 0.8), -1.0), (red, green, blue)),
        headlight=strength * rng.uniform(0.1, 0.45),
        ambient=strength * rng.uniform(0.2, 0.5),
        gloss=rng.uniform(0, 0.6),
        shadows=rng.random() < 0.25,
        floor_reflectance=rng.uniform(0.05, 0.3) if rng.random() < 0.15 else 0.0,
    )
