"""The contract of everything that decides."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt, SerializerFunctionWrapHandler, model_serializer

from mobile_vla.core.actions import ActionSpace
from mobile_vla.core.body import Body
from mobile_vla.core.camera import Camera
from mobile_vla.core.images import Image
from mobile_vla.core.map_view import MapView
from mobile_vla.core.motion import Pose, Twist, Units
from mobile_vla.core.settings import Settings

_WRITTEN_ONLY_IF_SET = ("needs_camera", "replans", "time_limit_s", "distance_limit_m")


class PolicySpec(Settings):
    units: Units
    control_period_s: float = Field(gt=0)
    action_space: ActionSpace = Field(discriminator="kind")
    image_size: tuple[PositiveInt, PositiveInt]
    """(height, width) to which frames are squashed."""
    commands: bool = False
    """Whether it speaks in commands. Each then lasts as long as it takes, and the period is only a typical one."""
    languages: tuple[str, ...] = ()
    """Those of the instructions that it learned from, as ISO 639 codes."""
    search_turns: PositiveFloat | None = None
    """It gives up when it has turned round so many times without seeing the named thing."""
    either_way: bool = False
    """It learned to search to the left. If so, it thinks in a mirror when its first map leans to the right."""
    needs_camera: bool = False
    """It measures in the picture, so it needs `Context.camera`, and frames that are not squashed to `image_size`."""
    replans: bool = False
    """It finds its own way round obstacles, so the control loop holds it back from one, and does not end its run."""
    time_limit_s: PositiveFloat | None = None
    distance_limit_m: PositiveFloat | None = None
    """What one instruction may take unless the user sets a limit. None leaves the control loop's own defaults."""

    # A return type would take the place of the fields in the JSON schema.
    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """A robot with an earlier version refuses keys that it does not know, in an export or from a server."""
        return {key: value for key, value in serialize(self).items() if value or key not in _WRITTEN_ONLY_IF_SET}

    @property
    def axes(self) -> tuple[str, ...]:
        """The components of a twist that the policy can command."""
        return self.action_space.axes


@dataclass(frozen=True)
class Context:
    """What a caller may know besides the picture."""

    captured_at_s: float | None = None
    odometry: Pose | None = None
    under_way: Twist | None = None
    remaining: Pose | None = None
    """Where the command under way will end, seen from the robot."""
    aspect: float | None = None
    """The camera's width over its height, if the frame has been squashed since."""
    camera_ahead_m: float = 0.0
    """Of the point that the robot turns about, which is the one that odometry follows."""
    camera: Camera | None = None
    scan: NDArray[np.floating] | None = field(default=None, compare=False, repr=False)
    """(N, 2): what a planar range finder hit, in metres ahead and to the left."""
    depth: NDArray[np.floating] | None = field(default=None, compare=False, repr=False)
    """(height, width): metres along the optical axis, aligned with the frame. 0 or NaN is unknown."""
    body: Body | None = None
    real_time: bool = False
    """Whether the world moves on while the policy thinks. Slow work is then left to finish during later steps."""

    def aspect_of(self, rgb: Image) -> float:
        return self.aspect or rgb.shape[1] / rgb.shape[0]


@dataclass(frozen=True)
class Decision:
    twist: Twist
    duration: float
    """Seconds for which to hold the twist."""
    done: bool = False
    gave_up: bool = False
    command: str | None = None
    label: str | None = None
    confidence: float | None = None
    chunk: tuple[Twist, ...] | None = None
    """The plan for this step and the next ones."""
    grounding: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    """(rows, columns) in [0, 1], spread over the whole frame: where the policy sees what was named."""
    floor: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    """The same, for where it sees free floor."""
    map: MapView | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Attention:
    """The shares of a VLM's action token's attention. The rest of the whole falls on that token itself."""

    image: NDArray[np.float32]
    """(rows, columns) over the frame, or one row where the image tokens are not cells of it."""
    text: tuple[tuple[str, float], ...]


class Session(Protocol):
    """One instruction and its history. Sessions are independent, and each may run on a thread of its own."""

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        """Decide on a uint8 (height, width, 3) frame. A step that raises leaves the history as it was."""


class Policy(Protocol):
    @property
    def spec(self) -> PolicySpec: ...

    def start(self, instruction: str) -> Session: ...
