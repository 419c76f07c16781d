"""Altered copies of an episode, for small real sets. One copy is altered in one way from start to end."""

import re
from dataclasses import dataclass, replace

import numpy as np
import PIL.Image
import PIL.ImageFilter
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from mobile_vla.core.episode import Episode
from mobile_vla.core.images import Image, LazyFrames
from mobile_vla.core.settings import Settings

_OPPOSITES = {
    "left": "right",
    "clockwise": "counterclockwise",
    "왼쪽": "오른쪽",
    "왼편": "오른편",
    "좌측": "우측",
    "좌회전": "우회전",
}
_SWAPS = _OPPOSITES | {second: first for first, second in _OPPOSITES.items()}
_SIDE_WORDS = re.compile(
    r"(?<![a-z])(?:(?:(?:counter|anti)[- ]?)?clockwise|left"
    r"|(?<=turn |bear |veer |your |keep )right|(?<=\bthe )right"
    r"|(?<!all )right(?! (?:away|now|next to|in front|up to|there|here)\b))"
    r"(?=(?:most|wards?)?(?![a-z]))|" + "|".join(word for word in _SWAPS if not word.isascii()),
    re.IGNORECASE,
)


class Augmentation(Settings):
    copies: NonNegativeInt = 0
    """Altered copies of each training episode."""
    light: float = Field(default=0.3, ge=0, lt=1)
    colour: float = Field(default=0.2, ge=0, le=0.4)
    """Saturation moves by this share, and white balance by a fifth of it: too little to change a colour's name."""
    crop: float = Field(default=0.08, ge=0, lt=0.5)
    blur: NonNegativeFloat = 0.004
    """The largest radius, as a share of the picture's width."""
    mirror: bool = True
    """Every other copy is mirrored, and its actions and its words for left and right with it."""


def mirrored_words(instruction: str) -> str:
    def swap(found: re.Match[str]) -> str:
        word = found[0]
        other = _SWAPS.get(word.lower(), "clockwise")
        return other.upper() if word.isupper() else other.capitalize() if word[0].isupper() else other

    return _SIDE_WORDS.sub(swap, instruction)


def augmented(episode: Episode, settings: Augmentation, copy: int, rng: Generator) -> Episode:
    """Copies count from 1. Where the simulator's labels and masks go with the frames, their geometry is kept."""
    simulated = bool(episode.lessons or episode.masks)
    cut = 0.0 if simulated else settings.crop
    change = _Change(
        gains=rng.uniform(1 - settings.light, 1 + settings.light) * (1 + rng.uniform(-1, 1, 3) * settings.colour / 5),
        saturation=1 + rng.uniform(-1, 1) * settings.colour,
        margins=tuple(rng.uniform(0, cut / 2, 4)),
        blur=rng.uniform(0, settings.blur),
        mirror=settings.mirror and copy % 2 == 1 and not simulated,
    )
    altered = replace(episode, images=LazyFrames(len(episode), lambda index: change(episode.images[index])))
    if cut or change.mirror:
        altered = altered.without_geometry()
    if not change.mirror:
        return altered
    return replace(
        altered,
        actions=episode.actions * np.array([1, -1, -1], np.float32),
        instruction=mirrored_words(episode.instruction),
    )


@dataclass(frozen=True)
class _Change:
    gains: np.ndarray
    saturation: float
    margins: tuple[float, ...]
    blur: float
    mirror: bool

    def __call__(self, rgb: Image) -> Image:
        picture = PIL.Image.fromarray(rgb)
        (width, height), (left, top, right, bottom) = picture.size, self.margins
        box = (left * width, top * height, (1 - right) * width, (1 - bottom) * height)
        picture = picture.resize(picture.size, PIL.Image.Resampling.BILINEAR, box)
        values = np.asarray(picture.filter(PIL.ImageFilter.GaussianBlur(self.blur * width))) * self.gains.astype(
            np.float32
        )
        brightest = values.max(axis=2, keepdims=True)
        spread = brightest - values.min(axis=2, keepdims=True)
        # Clipping one channel would turn orange yellow, so saturation and brightness stop short of that.
        values = brightest - (brightest - values) * np.minimum(self.saturation, brightest / np.maximum(spread, 1e-3))
        values = (values * 255 / np.maximum(brightest, 255)).round().clip(0, 255).astype(np.uint8)
        return np.ascontiguousarray(values[:, ::-1]) if self.mirror else values
