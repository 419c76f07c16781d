"""How each corner looked when it was first seen.

Flow from one frame to the next slips a little each time, most on a floor, whose look stretches as it comes nearer.
Matching the first look again, under an affine warp, takes the slip out and shows which corners are no longer there.
"""

import cv2
import numpy as np

_OFFSETS = np.mgrid[-6:7, -6:7][::-1].reshape(2, -1).astype(np.float32)
_STIFFNESS = np.diag([0, 0, 1, 1, 1, 1]).astype(np.float32) * 30
"""A clean corner looks the same at any size, so the warp changes only as far as the picture asks."""
_ITERATIONS = 3
_FAINTEST = 0.1
"""The mean square of the slope of grey, across a corner's weakest direction. Less is a video codec's noise."""
_LEAST_LIKENESS = 0.9
_FARTHEST_PX = 2.0


class Patches:
    def __init__(self) -> None:
        self._looks = np.zeros((0, _OFFSETS.shape[1]), np.float32)
        self._solvers = np.zeros((0, 6, _OFFSETS.shape[1]), np.float32)
        self._warps = np.zeros((0, 2, 2), np.float32)

    def add(self, grey: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """Takes those of `pixels` that are clear corners of the float32 picture, and gives them back."""
        places = pixels[..., None] + _OFFSETS
        slopes = np.stack([_sample(cv2.Sobel(grey, -1, *axis, scale=1 / 8), places) for axis in ((1, 0), (0, 1))], 1)
        clear = np.linalg.eigvalsh(slopes @ slopes.swapaxes(1, 2))[:, 0] > _FAINTEST * _OFFSETS.shape[1]
        looks, contrast = _standardised(_sample(grey, places[clear]))
        slopes = slopes[clear] / contrast[:, None]
        changes = np.concatenate([slopes, slopes[:, :1] * _OFFSETS, slopes[:, 1:] * _OFFSETS], axis=1)
        solvers = np.linalg.inv(changes @ changes.swapaxes(1, 2) + _STIFFNESS) @ changes
        self._looks, self._solvers = np.concatenate([self._looks, looks]), np.concatenate([self._solvers, solvers])
        self._warps = np.concatenate([self._warps, np.tile(np.eye(2, dtype=np.float32), (len(looks), 1, 1))])
        return pixels[clear]

    def keep(self, kept: np.ndarray) -> None:
        self._looks, self._solvers, self._warps = self._looks[kept], self._solvers[kept], self._warps[kept]

    def match(self, grey: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each one is, near its guess, and whether it still looks the same there."""
        pixels = guesses
        for _ in range(_ITERATIONS):
            looks, _ = _standardised(_sample(grey, pixels[..., None] + self._warps @ _OFFSETS))
            change = self._solvers @ (looks - self._looks)[..., None]
            self._warps = self._warps @ (np.eye(2, dtype=np.float32) - change[:, 2:].reshape(-1, 2, 2).clip(-0.2, 0.2))
            pixels = pixels - (self._warps @ change[:, :2])[..., 0]
        alike = (looks * self._looks).mean(axis=1) > _LEAST_LIKENESS
        return pixels, alike & (np.linalg.norm(pixels - guesses, axis=1) < _FARTHEST_PX)


def _sample(grey: np.ndarray, places: np.ndarray) -> np.ndarray:
    """At (corners, 2, samples) places."""
    if not len(places):
        return places[:, 0]
    return cv2.remap(grey, places[:, 0], places[:, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _standardised(looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    contrast = looks.std(axis=1, keepdims=True) + 1e-3
    return (looks - looks.mean(axis=1, keepdims=True)) / contrast, contrast
