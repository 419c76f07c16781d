"""What stands between any decision and the wheels."""

import math

import numpy as np
from pydantic import PositiveFloat

from mobile_vla.control import DISTANCE_LIMIT_M, REPLY_LIMIT_S, TIME_LIMIT_S
from mobile_vla.control.profiles import RobotProfile
from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.robot import Robot, Scan
from mobile_vla.core.settings import Settings

TICK_S = 0.05
STALE_S = 0.5
"""A frame or a scan older than this says nothing about the present."""
_OBSTACLE_MARGIN_M = 0.1
_REACTION_S = 0.3
_LEAST_GAP_M, _GAP_PER_SPEED_S = 0.02, 0.08


class Limits(Settings):
    """For one instruction. A time or a distance that is left unset follows the policy."""

    time_s: PositiveFloat | None = None
    distance_m: PositiveFloat | None = None
    reply_s: PositiveFloat = REPLY_LIMIT_S
    """How long the policy may take over a frame. A later reply is never carried out."""

    def time_for(self, spec: PolicySpec) -> float:
        return self.time_s or spec.time_limit_s or TIME_LIMIT_S

    def distance_for(self, spec: PolicySpec) -> float:
        return self.distance_m or spec.distance_limit_m or DISTANCE_LIMIT_M


class EmergencyStop:
    """Stays engaged until it is released. Any thread, and a signal handler, may engage it."""

    def __init__(self) -> None:
        self.engaged = False
        self.presses = 0
        """Lets a run notice a stop that was released again between two of its ticks."""

    def engage(self) -> None:
        self.engaged = True
        self.presses += 1

    def release(self) -> None:
        self.engaged = False


class Halt(Exception):
    """A reason to stop the robot and end its run."""

    def __init__(self, ending: str, detail: str) -> None:
        super().__init__(detail)
        self.ending = ending


class Governor:
    """Sends the wanted twist for one tick at a time, if it is safe to, and within the base's acceleration."""

    def __init__(self, robot: Robot, profile: RobotProfile, emergency: EmergencyStop, holds: bool = False) -> None:
        """If it `holds`, an obstacle slows the base, down to a turn on the spot, and raises no Halt."""
        self._robot, self._profile, self._emergency, self._holds = robot, profile, emergency, holds
        self._presses = emergency.presses
        self.sent = STOP
        self.commanded_m = 0.0

    def tick(self, wanted: Twist | None, duration_s: float = TICK_S) -> None:
        """None, for no command in force, stops the base at once. Raises Halt, after stopping it, if it must."""
        if self._holds and wanted and all(map(math.isfinite, wanted)) and (scan := self._robot.vitals().scan):
            wanted, self.sent = self._held(wanted, scan), self._held(self.sent, scan)
        try:
            self._check(wanted or STOP)
        except Halt:
            self.halt()
            raise
        self.sent = STOP if wanted is None else self._ramped(wanted, duration_s)
        started_s = self._robot.now()
        self._robot.move(self.sent)
        self._robot.wait(duration_s)
        self.commanded_m += math.hypot(*self.sent[:2]) * (self._robot.now() - started_s)

    def halt(self) -> None:
        self.sent = STOP
        self._robot.move(STOP)

    def _check(self, wanted: Twist) -> None:
        if self._emergency.engaged or self._emergency.presses != self._presses:
            raise Halt("emergency stop", "The emergency stop is engaged.")
        if not all(map(math.isfinite, wanted)):
            raise Halt("fault", f"The command {wanted} is not finite.")
        vitals = self._robot.vitals()
        if vitals.frame_age_s > STALE_S:
            raise Halt("stale camera", f"The camera has sent no new frame for over {STALE_S} s.")
        if vitals.scan and vitals.scan.age_s > STALE_S:
            raise Halt("stale scan", f"The range finder has sent no scan for over {STALE_S} s.")
        if vitals.scan and not self._holds and blocked(vitals.scan, wanted, self._profile):
            raise Halt("obstacle", "The range finder shows something in the way.")

    def _held(self, twist: Twist, scan: Scan) -> Twist:
        """The same arc more slowly, or else only its turn, or else nothing."""
        options = (twist, twist.slowed(1.6), twist.slowed(3), Twist(angular_z=twist.angular_z))
        return next((each for each in options if not would_touch(scan, each, self._profile)), STOP)

    def _ramped(self, wanted: Twist, duration_s: float) -> Twist:
        profile = self._profile
        change = np.subtract(wanted.slowed(profile.slowdown(wanted)), self.sent)
        needed_s = max(
            math.hypot(*change[:2]) / profile.max_acceleration, abs(change[2]) / profile.max_yaw_acceleration
        )
        return Twist(*(self.sent + change * duration_s / max(needed_s, duration_s)).tolist())


def stop_surely(robot: Robot) -> None:
    """More than once, since a base that listens at best effort may miss a message and keep its last command."""
    robot.move(STOP)
    for _ in range(3 if robot.real_time else 0):
        robot.wait(TICK_S)
        robot.move(STOP)


def blocked(scan: Scan, twist: Twist, profile: RobotProfile) -> bool:
    """Whether anything lies in the strip that the base would sweep before it could stop."""
    speed = math.hypot(*twist[:2])
    if not speed:
        return False
    forward = np.array(twist[:2]) / speed
    ahead, aside = scan.points @ forward, scan.points @ (-forward[1], forward[0])
    # The body is a capsule, which is wider across its motion and shorter along it the more it moves sideways.
    side_m = profile.body.side_m
    front_m, half_width_m = side_m + (profile.radius_m - side_m) * np.abs(forward)
    reach = front_m + _OBSTACLE_MARGIN_M + speed * _REACTION_S + speed**2 / (2 * profile.max_acceleration)
    return bool(((ahead > 0) & (ahead < reach) & (np.abs(aside) < half_width_m + _OBSTACLE_MARGIN_M / 2)).any())


def would_touch(scan: Scan, twist: Twist, profile: RobotProfile) -> bool:
    """Whether the body's outline, swept along the arc until it could stop, closes in on anything that is too near."""
    speed, side_m = math.hypot(*twist[:2]), profile.body.side_m
    poses = np.array(
        [
            Pose().advanced(twist, time_s)
            for time_s in np.linspace(0, _REACTION_S + speed / (2 * profile.max_acceleration), 5)
        ]
    )
    # Each point, as each pose sees it: x is the real part, and y the imaginary.
    points = (scan.points @ (1, 1j) - (poses[:, :2] @ (1, 1j))[:, None]) * np.exp(-1j * poses[:, 2:])
    gaps = np.abs(points - points.real.clip(side_m - profile.radius_m, profile.radius_m - side_m)) - side_m
    return bool((gaps[1:] < np.minimum(_LEAST_GAP_M + _GAP_PER_SPEED_S * speed, gaps[0] - 1e-6)).any())
