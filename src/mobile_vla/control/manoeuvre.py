"""Carrying out one command: by odometry where the robot has any, and otherwise by time."""

import math

from mobile_vla.core.commands import Command
from mobile_vla.core.motion import STOP, Pose, Twist, wrap_angle

_EASING_S, _SLOWEST = 0.4, 0.3
"""Near the end it slows, to this share of its speed, so that the delay of the motors carries it only a little on."""
_COASTING_S = 0.08
_HEADING_GAIN, _MOST_STEERING = 1.5, 0.3
_STALLED_S, _PROGRESS_S = 0.7, 0.1
_STUCK_FACTOR, _STUCK_MARGIN_S = 1.6, 0.5


class Manoeuvre:
    """Progress is counted in seconds at full speed, which serves for metres and radians alike."""

    def __init__(self, command: Command, now_s: float, odometry: Pose | None, slowdown: float = 1.0) -> None:
        """`slowdown` is for a base that cannot reach the command's speed."""
        self._full = command.twist.slowed(slowdown)
        self._whole_s = command.duration_s * slowdown
        self._start, self._last, self._at_s = odometry, odometry, now_s
        self._done_s = self._commanded_s = self._pace = 0.0
        self._progressed = 0.0, 0.0
        """What was done, and what had been commanded, when it last got on."""
        self.twist = STOP
        self.update(now_s, odometry)

    @property
    def finished(self) -> bool:
        return self.left_s <= 1e-6

    @property
    def stuck(self) -> bool:
        """Odometry shows far less than was commanded. The base is held, or the odometry has stopped."""
        stalled = self._commanded_s - self._progressed[1] > _STALLED_S
        return stalled or self._commanded_s > _STUCK_FACTOR * self._whole_s + _STUCK_MARGIN_S

    @property
    def remaining(self) -> Pose:
        return Pose().advanced(self._full, max(self._whole_s - self._done_s, 0))

    @property
    def left_s(self) -> float:
        """How much longer it will take, on a base that does as it is told."""
        ahead_s = self._whole_s - self._done_s
        if self._start is None:
            return ahead_s
        crawled_s = min(ahead_s, _SLOWEST * _EASING_S) / _SLOWEST
        eased_s = _EASING_S * math.log(_pace(ahead_s) / _SLOWEST)
        return max(ahead_s - _EASING_S, 0) + eased_s + crawled_s - _COASTING_S

    def update(self, now_s: float, odometry: Pose | None) -> None:
        """Call at every tick, and then send `twist`."""
        self._commanded_s += self._pace * (now_s - self._at_s)
        self._at_s, steering = now_s, 0.0
        if self._start is None or self._last is None:
            self._done_s, self._pace = self._commanded_s, 1.0
        else:
            pose = odometry or self._last
            if self._full.linear_x:
                heading = self._start.yaw
                ahead = (pose.x - self._start.x) * math.cos(heading) + (pose.y - self._start.y) * math.sin(heading)
                self._done_s = ahead / self._full.linear_x
                steering = min(max(_HEADING_GAIN * wrap_angle(heading - pose.yaw), -_MOST_STEERING), _MOST_STEERING)
            else:
                self._done_s += wrap_angle(pose.yaw - self._last.yaw) / self._full.angular_z
            self._last, self._pace = pose, _pace(self._whole_s - self._done_s)
        if self._done_s > self._progressed[0] + _PROGRESS_S:
            self._progressed = self._done_s, self._commanded_s
        moving = Twist(self._pace * self._full.linear_x, 0.0, self._pace * self._full.angular_z + steering)
        self.twist = STOP if self.finished or self.stuck else moving


def _pace(ahead_s: float) -> float:
    return min(max(ahead_s / _EASING_S, _SLOWEST), 1.0)
