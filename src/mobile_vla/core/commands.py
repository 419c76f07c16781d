"""Language actions: a move as a value, and as words."""

import math
from dataclasses import dataclass
from typing import Literal

from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.motion import STOP, Pose, Twist

SPEED = 0.5
YAW_RATE = math.pi / 6
COMMAND_SPACE = ContinuousSpace(limits=(SPEED, 0.0, YAW_RATE))
_STOPPING_S, _LEAST_S = 0.5, 0.1


@dataclass(frozen=True)
class Command:
    kind: Literal["forward", "turn", "stop"]
    amount: float = 0.0
    """Metres forward, or radians to the left."""

    def __str__(self) -> str:
        if self.kind == "forward":
            return f"forward {round(100 * self.amount, 1):g} cm"
        if self.kind == "turn":
            return f"turn {'left' if self.amount > 0 else 'right'} {round(abs(math.degrees(self.amount)), 1):g} degrees"
        return "stop"

    def as_navila(self) -> str:
        words = str(self).replace("forward", "move forward").replace("degrees", "degree")
        return f"The next action is {words}."

    def less(self, remaining: Pose) -> "Command":
        """Decided on an early frame, it is partly done by what `remaining` of the command under way. Some is left."""
        if self.kind == "stop":
            return self
        done, least = (
            (remaining.x, SPEED * _LEAST_S) if self.kind == "forward" else (remaining.yaw, YAW_RATE * _LEAST_S)
        )
        sign = math.copysign(1, self.amount)
        return Command(self.kind, sign * max(sign * (self.amount - done), least))

    @property
    def twist(self) -> Twist:
        if self.kind == "stop":
            return STOP
        return Twist(SPEED) if self.kind == "forward" else Twist(angular_z=math.copysign(YAW_RATE, self.amount))

    @property
    def duration_s(self) -> float:
        if self.kind == "stop":
            return _STOPPING_S
        return abs(self.amount) / (SPEED if self.kind == "forward" else YAW_RATE)
