"""Where the robot is: by its odometry, or else by the commands that it was given."""

import cmath

from mobile_vla.core.commands import Command
from mobile_vla.core.motion import Pose, wrap_angle
from mobile_vla.core.policy import Context
from mobile_vla.runtime.wayfinding.sighting import heading_of, place_of


class Reckoning:
    def __init__(self) -> None:
        self._end = Pose()

    def locate(self, context: Context) -> tuple[Pose, Pose]:
        """Where the frame was taken, and where the command under way will end."""
        remaining = context.remaining or Pose()
        if eye := context.odometry:
            end = place_of(eye) + heading_of(eye) * place_of(remaining)
            self._end = Pose(end.real, end.imag, wrap_angle(eye.yaw + remaining.yaw))
            return eye, self._end
        yaw = self._end.yaw - remaining.yaw
        place = place_of(self._end) - cmath.exp(1j * yaw) * place_of(remaining)
        return Pose(place.real, place.imag, wrap_angle(yaw)), self._end

    def expect(self, command: Command) -> None:
        self._end = self._end.advanced(command.twist, command.duration_s)
