"""One recording of a robot: frames, the actions that started at them, and what it was asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.body import Body
from mobile_vla.core.camera import Camera
from mobile_vla.core.depth_images import Depth, PngDepths
from mobile_vla.core.errors import DataError
from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose, Twist, Units
from mobile_vla.core.policy import Context
from mobile_vla.core.settings import Settings

MAX_FRAMES = 100_000
CONTINUES_NOTE = "continues"
"""In the notes of a part of a longer recording, which is not meant to end with a stop."""
ODOMETRY_NOTE = "odometry"
"""In the notes of a logged run: the poses of its path, as JSON."""
MOTION_COLUMNS = ("odometry", "under_way", "remaining")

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
    odometry: NDArray[np.float64] | None = None
    """(T, 3): x, y and yaw. This and the fields below are those of `Context`. A frame that has none has NaN."""
    under_way: NDArray[np.float64] | None = None
    remaining: NDArray[np.float64] | None = None
    camera: Camera | None = None
    camera_ahead_m: float = 0.0
    """Where there is no `camera` to say so."""
    body: Body | None = None
    scans: Sequence[NDArray[np.floating] | None] | None = None
    """For each frame (N, 2) or None."""
    depth: Sequence[Depth | None] | None = None
    """For each frame (height, width) or None. A file keeps it to the millimetre."""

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
            "scans": self.scans,
            "depth": self.depth,
        }
        for column in MOTION_COLUMNS:
            if (rows := getattr(self, column)) is not None and np.shape(rows) != (frames, 3):
                raise DataError(
                    f"{self.name}: it has {frames} frames but {column} of shape {np.shape(rows)}, not ({frames}, 3)."
                )
        for column, values in columns.items():
            if values is not None and len(values) != frames:
                raise DataError(f"{self.name}: it has {frames} frames but {len(values)} rows of {column}.")

    def __len__(self) -> int:
        return len(self.images)

    def context(self, t: int) -> Context:
        """What was known at frame `t`, to give to a policy with `images[t]`.

        Recorded times are used where there is odometry to go with them. Otherwise frames are a period apart.
        """
        odometry, under_way, remaining = (_row(getattr(self, column), t) for column in MOTION_COLUMNS)
        times = None if self.odometry is None else self.timestamps
        return Context(
            captured_at_s=t * self.period_s if times is None else float(times[t]),
            odometry=Pose(*odometry) if odometry else None,
            under_way=Twist(*under_way) if under_way else None,
            remaining=Pose(*remaining) if remaining else None,
            camera_ahead_m=self.camera.ahead_m if self.camera else self.camera_ahead_m,
            camera=self.camera,
            scan=None if self.scans is None else self.scans[t],
            depth=None if self.depth is None else self.depth[t],
            body=self.body,
        )

    def context_columns(self, frames: Sequence[int]) -> dict[str, Any]:
        """The context's fields that have a row for each frame, at these frames, as arguments for `replace`."""
        columns: dict[str, Any] = {
            column: np.asarray(rows)[frames] for column in MOTION_COLUMNS if (rows := getattr(self, column)) is not None
        }
        if self.scans is not None:
            columns["scans"] = [self.scans[t] for t in frames]
        if isinstance(self.depth, PngDepths):
            columns["depth"] = PngDepths([self.depth.pngs[t] for t in frames])
        elif self.depth is not None:
            columns["depth"] = [self.depth[t] for t in frames]
        return columns

    def without_geometry(self) -> "Episode":
        """For frames that are cropped or mirrored, which the camera, sensors and odometry no longer describe."""
        return replace(self, odometry=None, under_way=None, remaining=None, camera=None, scans=None, depth=None)

    def teaching(self) -> tuple[Lesson, ...]:
        """What there is to imitate: the expert's lessons, or else the steps that no policy drove.

        A demonstration has arrived where it has stopped for good, that is, at its trailing zero actions.
        """
        if self.lessons:
            return self.lessons
        arrived = np.arange(len(self)) > np.flatnonzero(self.actions.any(axis=1)).max(initial=-1)
        valid = np.ones(len(self), bool) if self.policy_driven is None else ~self.policy_driven
        return (Lesson(self.instruction, self.actions, arrived, valid),)


def _row(rows: NDArray[np.float64] | None, t: int) -> list[float] | None:
    return None if rows is None or not np.isfinite(rows[t]).all() else [float(value) for value in rows[t]]
