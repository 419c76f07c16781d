"""Action spaces: any twist within limits, or one row of a table."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mobile_vla.core.errors import DataError
from mobile_vla.core.motion import AXES, Twist
from mobile_vla.core.settings import Settings

Triple = tuple[float, float, float]


class ContinuousSpace(Settings):
    """Twists within `±limits`. An axis whose limit is zero is never commanded."""

    kind: Literal["continuous"] = "continuous"
    limits: Triple

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(axis for axis, limit in zip(AXES, self.limits, strict=True) if limit)

    def normalise(self, actions: NDArray[np.floating]) -> NDArray[np.float32]:
        """(N, 3) twists to [-1, 1]."""
        limits = np.array(self.limits)
        return (actions / np.where(limits > 0, limits, np.inf)).astype(np.float32)

    def twist(self, normalised: NDArray[np.floating]) -> Twist:
        return Twist(*(normalised * np.array(self.limits) + 0.0).tolist())


class ActionClass(Settings):
    label: str
    twist: Triple
    weight: float = Field(default=1.0, gt=0)


class ActionTable(Settings):
    """A fixed set of twists. A component within `dead_band` of zero counts as zero."""

    kind: Literal["table"] = "table"
    name: str
    classes: tuple[ActionClass, ...]
    dead_band: Triple
    turns_while_moving: bool = False

    @property
    def twists(self) -> NDArray[np.float64]:
        return np.array([row.twist for row in self.classes])

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(axis for axis, column in zip(AXES, self.twists.T, strict=True) if column.any())

    def classify(self, actions: NDArray[np.floating]) -> NDArray[np.int64]:
        """For each of (N, 3) twists, the nearest row that moves in the same directions."""
        signs = np.sign(actions) * (np.abs(actions) > np.array(self.dead_band))
        if not self.turns_while_moving:
            signs[signs[:, :2].any(axis=1), 2] = 0
        fits = (signs[:, None] == np.sign(self.twists)).all(axis=2)
        misfits = actions[~fits.any(axis=1)]
        if len(misfits):
            raise DataError(
                f"The action table {self.name!r} does not fit: it has no class for {len(misfits)} actions such as "
                f"{tuple(round(float(value), 3) for value in misfits[0])}. Choose another table, or regression."
            )
        distances = np.linalg.norm(actions[:, None] - self.twists, axis=2)
        return np.where(fits, distances, np.inf).argmin(axis=1)


ActionSpace = ContinuousSpace | ActionTable

_DIRECTIONS = {
    "stop": (0, 0, 0),
    "forward": (1, 0, 0),
    "backward": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "forward-left": (1, 1, 0),
    "forward-right": (1, -1, 0),
    "backward-left": (-1, 1, 0),
    "backward-right": (-1, -1, 0),
    "turn left": (0, 0, 1),
    "turn right": (0, 0, -1),
}
_SIX = ("stop", "forward", "left", "right", "forward-left", "forward-right")


def _mobile_vla_table(name: str, weights: dict[str, float], speed: float, yaw_rate: float) -> ActionTable:
    classes = []
    for label, weight in weights.items():
        x, y, yaw = _DIRECTIONS[label]
        classes.append(ActionClass(label=label, twist=(x * speed, y * speed, yaw * yaw_rate), weight=weight))
    # Mobile VLA's thresholds, 0.3 of 1.15 and 0.1 of 0.25, keep their proportion at other speeds.
    linear_band = 0.3 * (speed / 1.15)
    dead_band = (linear_band, linear_band, 0.1 * (yaw_rate / 0.25))
    return ActionTable(name=name, classes=tuple(classes), dead_band=dead_band)


def six_classes(speed: float = 1.15, yaw_rate: float = 0.25) -> ActionTable:
    return _mobile_vla_table("6-class", dict(zip(_SIX, (1, 3, 5, 5, 2, 2), strict=True)), speed, yaw_rate)


def eight_classes(speed: float = 1.15, yaw_rate: float = 0.25) -> ActionTable:
    weights = zip((*_SIX, "turn left", "turn right"), (5, 1, 10, 10, 5, 5, 15, 15), strict=True)
    return _mobile_vla_table("8-class", dict(weights), speed, yaw_rate)


def nine_classes(speed: float = 1.15, yaw_rate: float = 0.25) -> ActionTable:
    labels = [label for label in _DIRECTIONS if not label.startswith("turn")]
    return _mobile_vla_table("9-class", dict.fromkeys(labels, 1.0), speed, yaw_rate)


def steering_classes(speed: float = 0.5, yaw_rate: float = 1.0) -> ActionTable:
    """Forward speed and yaw only, so that it suits a differential base."""
    rows = {"stop": (0.0, 0.0), "forward": (1.0, 0.0)}
    for name, share, turn in (("veer", 1.0, 0.35), ("arc", 0.6, 0.8), ("turn", 0.0, 1.0)):
        rows |= {f"{name} left": (share, turn), f"{name} right": (share, -turn)}
    return ActionTable(
        name="steering",
        classes=tuple(ActionClass(label=k, twist=(x * speed, 0, yaw * yaw_rate)) for k, (x, yaw) in rows.items()),
        dead_band=(0.2 * speed, 0.2 * speed, 0.17 * yaw_rate),
        turns_while_moving=True,
    )


TABLES: dict[str, Callable[[float, float], ActionTable]] = {
    "6-class": six_classes,
    "8-class": eight_classes,
    "9-class": nine_classes,
    "steering": steering_classes,
}
