"""Paint, wallpaper, floor coverings and rugs. Each split has patterns and photographs of its own."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from mobile_vla.core.actions import Triple
from mobile_vla.core.images import Image
from mobile_vla.sim.appearance import EVALUATION_PATTERNS, TRAINING_PATTERNS
from mobile_vla.sim.scenes.homes.categories import Split

_PLANK_TEXELS = 128


@dataclass(frozen=True, eq=False)
class Finish:
    colour: Triple = (1.0, 1.0, 1.0)
    texture: Image | None = None
    tile_m: float = 1.0


def draw_paint(rng: Generator, darkest: float = 0.45) -> Triple:
    return colorsys.hsv_to_rgb(rng.random(), 0.8 * rng.random() ** 3, 1 - (1 - darkest) * rng.random() ** 1.5)


def draw_wood(rng: Generator) -> Triple:
    return colorsys.hsv_to_rgb(rng.uniform(0.04, 0.12), rng.uniform(0.1, 0.7), rng.uniform(0.3, 0.9))


class Finishes:
    """`photographs` are the textures of the home's own furniture."""

    def __init__(self, split: Split, photographs: Sequence[Image], rng: Generator) -> None:
        self._patterns = list((TRAINING_PATTERNS if split == "training" else EVALUATION_PATTERNS).values())
        self._photographs, self._rng = photographs, rng

    def wall(self) -> Finish:
        choice = self._rng.random()
        return Finish(draw_paint(self._rng)) if choice < 0.7 else self._pattern(0.6) if choice < 0.9 else self.rug()

    def floor(self) -> Finish:
        choice = self._rng.random()
        if choice < 0.15:
            return Finish(draw_paint(self._rng, 0.2))
        return self._planks() if choice < 0.5 else self._pattern(0.2) if choice < 0.8 else self.rug()

    def rug(self) -> Finish:
        rng = self._rng
        if not self._photographs or rng.random() < 0.3:
            return self._pattern(0.1)
        return Finish(
            texture=self._photographs[int(rng.integers(len(self._photographs)))], tile_m=rng.uniform(0.5, 2.0)
        )

    def _pattern(self, darkest: float) -> Finish:
        rng = self._rng
        ground = np.array(draw_paint(rng, darkest))
        figure = ground * rng.uniform(0.55, 1.2) if rng.random() < 0.8 else np.array(draw_paint(rng, darkest))
        mix = self._patterns[rng.integers(len(self._patterns))](rng).astype(float)[..., None]
        return self._grainy(ground + mix * (figure - ground), rng.uniform(0.3, 1.4))

    def _planks(self) -> Finish:
        rng, count = self._rng, int(self._rng.choice([4, 8, 16]))
        wood = draw_wood(rng)
        grain = gaussian_filter(rng.standard_normal((_PLANK_TEXELS,) * 2), (0.6, 8), mode="wrap")
        shade = rng.normal(1, 0.08, count).repeat(_PLANK_TEXELS // count)[:, None] + 0.4 * grain
        shade[:: _PLANK_TEXELS // count] *= rng.uniform(0.5, 1)
        return self._grainy((shade if rng.random() < 0.5 else shade.T)[..., None] * wood, count * rng.uniform(0.1, 0.2))

    def _grainy(self, colours: np.ndarray, tile_m: float) -> Finish:
        noise = self._rng.normal(1, self._rng.uniform(0, 0.08), (*colours.shape[:2], 1))
        return Finish(
            texture=np.ascontiguousarray((255 * (colours * noise).clip(0, 1)).astype(np.uint8)), tile_m=tile_m
        )
