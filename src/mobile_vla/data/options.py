"""What a user can say about recordings that their files cannot."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from mobile_vla.core.motion import Units
from mobile_vla.core.settings import Settings


class ReadOptions(Settings):
    instruction: str | None = None
    """For every episode, in place of any that it has."""
    instruction_for: dict[str, str] = Field(default_factory=dict)
    """By file-name pattern, such as `*_hori_left_*`. It goes before `instruction`."""
    colour_order: Literal["rgb", "bgr"] | None = None
    """The order that the stored channels are really in."""
    units: Units | None = None
    yaw_sign: Literal[1, -1] = 1
    """-1 where positive yaw turned the robot right."""
    fps: PositiveFloat | None = None
    every: PositiveInt = 1
    """Keep one frame in so many."""
    action_delay: int = 0
    """Pair frame t with the action recorded at t plus this."""
    camera: str | None = None
    """A bag's image topic, or a LeRobot set's image feature."""
    twist_topic: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    """Our name for a column, such as `angular_z`, to the recording's name for it."""
