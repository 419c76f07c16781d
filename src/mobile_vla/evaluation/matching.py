"""How well predicted actions match recorded ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.actions import ActionSpace, ActionTable
from mobile_vla.core.motion import AXES

PERFECT_WITHIN = 0.01
_DEAD_BAND_SHARE = 0.1
_DIRECTION_WORDS = (("backward", "forward"), ("right", "left"), ("turn right", "turn left"))


def directions(actions: NDArray[np.floating], space: ActionSpace) -> NDArray[np.int64]:
    """(N, 3) signs. The dead band is a table's own, or a tenth of each axis's limit."""
    band = np.array(space.dead_band) if isinstance(space, ActionTable) else _DEAD_BAND_SHARE * np.array(space.limits)
    return (np.sign(actions) * (np.abs(actions) > np.maximum(band, PERFECT_WITHIN))).astype(np.int64)


@dataclass(frozen=True)
class Match:
    frames: int
    perfect_match: float
    """The share of frames with every component within PERFECT_WITHIN."""
    directional_agreement: float
    """The share of frames with every sign equal."""
    rmse: dict[str, float]

    @staticmethod
    def of(predicted: NDArray[np.floating], truth: NDArray[np.floating], space: ActionSpace) -> "Match":
        errors = predicted.astype(np.float64) - truth
        return Match(
            frames=len(truth),
            perfect_match=float((np.abs(errors) <= PERFECT_WITHIN).all(axis=1).mean()),
            directional_agreement=float((directions(predicted, space) == directions(truth, space)).all(axis=1).mean()),
            rmse=dict(zip(AXES, np.sqrt((errors**2).mean(axis=0)).tolist(), strict=True)),
        )


@dataclass(frozen=True)
class Confusion:
    labels: tuple[str, ...]
    counts: list[list[int]]
    """`counts[truth][predicted]`"""

    @staticmethod
    def of(predicted: NDArray[np.floating], truth: NDArray[np.floating], space: ActionSpace) -> "Confusion":
        """Over the directions of motion that occur."""
        signs = directions(np.concatenate([truth, predicted]), space)
        kinds, classes = np.unique(signs, axis=0, return_inverse=True)
        counts = np.zeros((len(kinds),) * 2, int)
        np.add.at(counts, tuple(classes.reshape(2, -1)), 1)
        return Confusion(tuple(map(_name, kinds)), counts.tolist())


def _name(signs: NDArray[np.int64]) -> str:
    return (
        ", ".join(words[int(sign > 0)] for words, sign in zip(_DIRECTION_WORDS, signs, strict=True) if sign) or "stop"
    )
