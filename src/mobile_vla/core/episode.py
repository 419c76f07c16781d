"""One recording of a robot: frames, the actions that started at them, and what it was asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.errors import DataError
from mobile_vla.core.images import Image
from mobile_vla.core.motion import Units
from mobile_vla.core.settings import Settings

MAX_FRAMES = 100_000
CONTINUES_NOTE = "continues"
"""In the notes of a part of a longer recording, which is not meant to end with a stop."""

Side = Literal["left", "right"]


class Traits(Settings):
    """What a thing is called. In an instruction, a trait that is None matches any thing."""

    colour: str | None = None
    kind: str | None = None

    def shared_by(self, thing: "Traits") -> tuple[bool, bool]:
        """Whether a thing has the colour, and the kind, that these traits name."""
        return self.colour in (None, thing.colour), self.kind in (None, thing.kind)


class Origin(Settings):
    """Which simulated world an episode was recorded in."""

    suite: str
    world: int
    robot: str
    kinds: tuple[str, ...]
    language: str = "en"
    look: str | None = None


@dataclass(frozen=True, eq=False)
class Masks:
    """Which thing each part of each frame shows."""

    ids: NDArray[np.uint8]
    """(T, *MASK_SIZE): FLOOR, BACKGROUND, BARRIER, or FIRST_THING plus an index into `things`."""
    things: tuple[Traits, ...]


FLOOR, BACKGROUND, BARRIER, FIRST_THING = range(4)
MASK_SIZE = (56, 56)


@dataclass(frozen=True, eq=False)
class Lesson:
    """What to do at each frame of an episode, had it been given this instruction."""

    instruction: str
    actions: NDArray[np.float32]
    """(T, 3)"""
    arrived: NDArray[np.bool_]
    """(T,)"""
    valid: NDArray[np.bool_]
    """(T,): the frames at which the action is one to imitate."""
    target: Traits | None = None
    side: Side | None = None
    """Lessons with the same target and side mean the same, so training may exchange their instructions."""


@dataclass(frozen=True, eq=False)
class Episode:
    name: str
    images: Sequence[Image]
    actions: NDArray[np.float32]
    """(T, 3): the (x, y, yaw) that was driven from `images[t]` on."""
    instruction: str
    """Empty where the recording has none."""
    units: Units
    period_s: float
    """The nominal time from one frame to the next."""
    timestamps: NDArray[np.float64] | None = None
    """(T,) capture times in seconds, where they were recorded."""
    policy_driven: NDArray[np.bool_] | None = None
    """(T,): the steps that a policy drove, which are not demonstrations. None means that there are none."""
    lessons: tuple[Lesson, ...] = ()
    """An expert's labels for these frames, the driven instruction's first. They replace `actions` in training."""
    masks: Masks | None = None
    origin: Origin | None = None
    notes: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        frames = len(self.images)
        if not 0 < frames <= MAX_FRAMES:
            raise DataError(f"{self.name}: it has {frames:,} frames, and an episode needs 1 to {MAX_FRAMES:,}.")
        if self.units not in ("si", "joystick"):
            raise DataError(f"{self.name}: its units are {self.units!r}, and must be 'si' or 'joystick'.")
        if not 0 < self.period_s < np.inf:
            raise DataError(f"{self.name}: its period is {self.period_s} s, and must be positive.")
        for actions in (self.actions, *(lesson.actions for lesson in self.lessons)):
            if actions.shape != (frames, 3):
                raise DataError(
                    f"{self.name}: it has {frames} frames but actions of shape {actions.shape}, not ({frames}, 3)."
                )
            if not np.isfinite(actions).all():
                frame = np.argwhere(~np.isfinite(actions))[0, 0]
                raise DataError(f"{self.name}: the action at frame {frame} is NaN or infinite. Mend or remove it.")
        columns = {
            "timestamps": self.timestamps,
            "policy_driven": self.policy_driven,
            "masks": self.masks.ids if self.masks else None,
        }
        for column, values in columns.items():
            if values is not None and len(values) != frames:
                raise DataError(f"{self.name}: it has {frames} frames but {len(values)} rows of {column}.")

    def __len__(self) -> int:
        return len(self.images)

    def teaching(self) -> tuple[Lesson, ...]:
        """What there is to imitate: the expert's lessons, or else the steps that no policy drove.

        A demonstration has arrived where it has stopped for good, that is, at its trailing zero actions.
        """
        if self.lessons:
            return self.lessons
        arrived = np.arange(len(self)) > np.flatnonzero(self.actions.any(axis=1)).max(initial=-1)
        valid = np.ones(len(self), bool) if self.policy_driven is None else ~self.policy_driven
        return (Lesson(self.instruction, self.actions, arrived, valid),)
