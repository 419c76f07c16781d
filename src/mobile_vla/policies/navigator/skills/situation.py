"""What a skill is given at each step, and what it answers."""

from dataclasses import dataclass
from typing import Literal

from mobile_vla.core.motion import Pose, Twist
from mobile_vla.policies.navigator.planning.routes import Routes
from mobile_vla.policies.navigator.planning.viewpoints import Sight


@dataclass(frozen=True)
class Situation:
    routes: Routes
    """With the robot's pose and its body."""
    sight: Sight
    perceived: bool
    """Whether the present frame has been through the backbone."""
    recognised: bool
    """Whether the image-text model has nothing left to say."""

    @property
    def settled(self) -> bool:
        return self.perceived and self.recognised


@dataclass(frozen=True)
class Move:
    twist: Twist
    label: str
    target: Pose | None = None
    ending: Literal["arrived", "gave up"] | None = None
    confidence: float | None = None
    looking: bool = False
    """The next frame is one to perceive."""
