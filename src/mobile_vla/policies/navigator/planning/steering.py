"""Following a path by pure pursuit. Every twist is first rolled out on the map, with the robot's own outline."""

import math

import numpy as np

from mobile_vla.core.motion import STOP, Twist, wrap_angle
from mobile_vla.policies.navigator.mapping.grid import CELL_M
from mobile_vla.policies.navigator.planning.routes import MARGIN_M, SQUEEZE_M, Routes

PERIOD_S = 0.4
MAX_SPEED, MAX_YAW_RATE = 0.5, 1.0
_LOOK_AHEAD_M = 0.9
_TURN_FIRST = 0.5
"""With its aim further aside than this, the robot turns on the spot, so that it sees where it drives.

Over open floor that it has seen, the angle is twice this.
"""
_ROLLOUT_S = np.array([0.0, 0.2, 0.4, 0.6])
_BLIND_SPEED, _JUST_AHEAD_CELLS = 0.25, 8
"""Over floor that has never been in the camera's view."""
_BACKING = Twist(-0.15)


class Steering:
    def __init__(self, routes: Routes) -> None:
        self._routes, self._pose, self._body = routes, routes.expected, routes.body

    def follow(self, path: np.ndarray) -> Twist:
        """STOP if every way on would touch something."""
        aim, room_m = self._aim(path)
        error = self._pose.bearing_to(*aim)
        in_the_open = room_m > self._body.side_m + 0.2 and self._routes.grid.looked[tuple(self._routes.grid.cell(aim))]
        widest = _TURN_FIRST * (1 + in_the_open)
        if abs(error) > widest:
            return self.turn(error)
        left_m = len(path) * CELL_M
        speed = min(MAX_SPEED, 0.12 + 2.2 * max(room_m - self._body.side_m, 0), 0.1 + left_m / (1.5 * PERIOD_S))
        speed *= 1 - 0.7 * (error / widest) ** 2
        if not self._routes.seen[tuple(self._routes.grid.cell(path[min(len(path) - 1, _JUST_AHEAD_CELLS)]))]:
            speed = min(speed, _BLIND_SPEED)
        yaw_rate = _yaw_rate(error)
        rates = np.clip(yaw_rate + np.array([0, 0.3, -0.3]), -MAX_YAW_RATE, MAX_YAW_RATE).tolist()
        options = [Twist(share * speed, 0, rate) for share in (1, 0.6, 0.3) for rate in rates]
        margin_m = min(max(room_m - self._body.side_m - 0.01, SQUEEZE_M), MARGIN_M)
        return self._first_safe([*options, Twist(0, 0, yaw_rate)] if abs(error) > 0.08 else options, margin_m)

    def face(self, yaw: float) -> Twist:
        return self.turn(wrap_angle(yaw - self._pose.yaw))

    def turn(self, angle: float) -> Twist:
        """A long body that has no room to turn on the spot shunts, or backs out."""
        rate = _yaw_rate(angle)
        shunts = [Twist(speed, 0, share * rate) for share in (0.6, 0.25) for speed in (0.12, -0.12)]
        return self._first_safe([Twist(0, 0, rate), *shunts, _BACKING])

    def back_out(self) -> Twist:
        return self._first_safe([_BACKING])

    def _aim(self, path: np.ndarray) -> tuple[np.ndarray, float]:
        """The farthest point ahead that a straight line reaches with as much room as the path has, and that room."""
        here = np.array(self._pose[:2])
        path = path[1 : int(_LOOK_AHEAD_M / CELL_M)] if len(path) > 1 else path
        along_path = np.minimum.accumulate(self._routes.clearance_at(path))
        lines = here + np.linspace(0.2, 1, 12)[:, None, None] * (path - here)
        straight = self._routes.clearance_at(lines).min(axis=0)
        good = straight >= np.minimum(along_path - 0.015, self._body.side_m + 0.18)
        index = max(np.flatnonzero(good).max(initial=0), min(3, len(path) - 1))
        return path[index], float(straight[index])

    def _first_safe(self, twists: list[Twist], margin_m: float = MARGIN_M) -> Twist:
        body, grid = self._body, self._routes.grid
        poses = np.array([[self._pose.advanced(twist, time_s) for time_s in _ROLLOUT_S] for twist in twists])
        axis = np.stack([np.cos(poses[..., 2]), np.sin(poses[..., 2])], axis=-1)
        discs = poses[..., None, :2] + axis[..., None, :] * np.linspace(-1, 1, 3)[:, None] * (
            body.radius_m - body.side_m
        )
        gaps = self._routes.clearance_at(discs).min(axis=2) - body.side_m
        # A robot that is already too near something may move, as long as it comes no nearer.
        safe = (gaps[:, 1:] >= np.minimum(0.8 * margin_m, gaps[:, :1] - 1e-3)).all(axis=1)
        # A camera sees nothing behind, so the robot backs only where its tail stays on floor that is known.
        tails = poses[:, -1, :2] - axis[:, -1] * [[body.radius_m * (twist.linear_x < 0)] for twist in twists]
        safe &= grid.known[tuple(grid.cell(tails).T)]
        return twists[safe.argmax()] if safe.any() else STOP


def _yaw_rate(error: float) -> float:
    return math.copysign(min(0.8 * abs(error) / PERIOD_S, MAX_YAW_RATE), error)
