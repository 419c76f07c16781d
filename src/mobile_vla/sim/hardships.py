"""Ways to make a suite's worlds unlike those of training: one factor at a time, or a look of their own."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mobile_vla.core.actions import Triple
from mobile_vla.core.errors import InputError
from mobile_vla.sim.appearance import EVALUATION_PATTERNS, Light, Surface
from mobile_vla.sim.world import World


@dataclass(frozen=True)
class Factor:
    unit: str
    levels: tuple[float, ...]
    apply: Callable[[World, float], World]


def _light(world: World, times: float) -> World:
    if world.look is None:
        raise InputError("A scene of meshes has its own lights, so light cannot be swept in it.")
    look, (red, green, blue) = world.look, world.look.sun.colour
    sun = Light(look.sun.direction, (times * red, times * green, times * blue))
    return replace(world, look=replace(look, sun=sun, headlight=times * look.headlight, ambient=times * look.ambient))


def _camera(world: World, **changes: Any) -> World:
    """Tilted again to see the near floor, as whoever mounted it would."""
    camera = replace(world.camera, **changes)
    return replace(world, camera=camera.mounted(camera.ahead, camera.height))


def _latency(world: World, seconds: float) -> World:
    return replace(world, motors=replace(world.motors, delay_s=world.motors.delay_s + seconds))


FACTORS = {
    "light": Factor("times as strong", (0.25, 0.5, 2, 4), _light),
    "blur": Factor("pixels", (1, 2, 4), lambda world, pixels: _camera(world, blur=pixels)),
    "noise": Factor("levels of 255", (10, 25, 50), lambda world, levels: _camera(world, noise=levels)),
    "height": Factor("m", (0.08, 0.5, 1.3), lambda world, metres: _camera(world, height=metres)),
    "fov": Factor("degrees", (45, 90, 140), lambda world, wide: _camera(world, horizontal_fov=math.radians(wide))),
    "latency": Factor("s more", (0.2, 0.4, 0.8), _latency),
    "dropped": Factor("share of frames", (0.25, 0.5, 0.75), lambda world, share: _camera(world, dropped=share)),
}


def _surface(pattern: str, ground: Triple, figure: Triple, tile_m: float) -> Surface:
    mix = EVALUATION_PATTERNS[pattern](np.random.default_rng(0)).astype(float)[..., None]
    return Surface(pattern, (255 * (ground + mix * np.subtract(figure, ground))).astype(np.uint8), tile_m)


def _playroom(world: World) -> World:
    """A bold carpet and wallpaper. Every surface of training is muted, and only things are bright."""
    assert world.look
    floor = _surface("waves", (0.1, 0.25, 0.7), (0.9, 0.75, 0.2), 1.2)
    walls = _surface("dots", (0.3, 0.7, 0.3), (0.85, 0.15, 0.15), 2.0)
    return replace(world, look=replace(world.look, floor=floor, walls=walls, wall_height=2.5))


LOOKS: dict[str, Callable[[World], World]] = {"playroom": _playroom}
