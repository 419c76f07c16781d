"""Driving by hand, with a dead man's switch, and recording it."""

import contextlib
import math
from pathlib import Path

import numpy as np

from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.run_log import RunLog
from mobile_vla.control.safety import Governor, Halt, stop_surely
from mobile_vla.core.episode import MAX_FRAMES
from mobile_vla.core.errors import MobileVLAError
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.motion import STOP, Twist

_HOLD_S = 0.3
"""A stick position that is not sent again within this time counts as let go."""


class Teleoperation:
    """`tick` and the recording belong to the thread that drives the robot. Any thread may `hold` the stick."""

    def __init__(self, loop: ControlLoop) -> None:
        self._loop, self._robot = loop, loop.robot
        self._governor: Governor | None = None
        self._stick = STOP, -math.inf
        self._halted = False
        self.log: RunLog | None = None
        self._frame_due_s = 0.0
        self._since_frame: list[tuple[Twist, float]] = []

    def hold(self, x: float, y: float, yaw: float) -> None:
        """Each from -1 to 1, as a share of the base's limit."""
        profile = self._loop.profile
        if y and profile.kinematics == "diff":
            self._loop.notify("A differential base cannot move sideways.")
            y = 0.0
        twist = Twist(x * profile.max_speed, y * profile.max_speed, yaw * profile.max_yaw_rate)
        self._stick = twist.slowed(profile.slowdown(twist)), self._robot.now()

    def tick(self, duration_s: float) -> None:
        """At rest it sends nothing, unless the emergency stop is engaged. After a halt the stick must be let go
        before it counts again, so that the robot never sets off by itself when the cause clears."""
        (twist, held_at_s), started_s = self._stick, self._robot.now()
        wanted = twist if started_s - held_at_s <= _HOLD_S else STOP
        self._halted = self._halted and twist != STOP
        if wanted != STOP and not self._halted:
            self._governor = self._governor or Governor(self._robot, self._loop.profile, self._loop.emergency)
            try:
                self._governor.tick(wanted, duration_s)
                self._record(wanted, started_s)
            except Halt as halt:
                self._halted = True
                self._loop.notify(str(halt))
            return
        self.stop()
        if self._loop.emergency.engaged:
            self._robot.move(STOP)
        self._robot.wait(duration_s)
        self._record(STOP, started_s)

    def stop(self) -> None:
        if self._governor:
            self._governor = None
            stop_surely(self._robot)

    def start_recording(self, instruction: str) -> None:
        self.log = RunLog(clean_instruction(instruction), self._loop.policy.spec.control_period_s, by_policy=False)

    def finish_recording(self, folder: Path, arrived: bool) -> Path | None:
        """Only a recording that the operator ends has arrived, and ends with the stop that teaches a policy so.

        If it cannot be saved it is kept, and can be finished again.
        """
        if self.log and arrived:
            with contextlib.suppress(MobileVLAError):
                self._add_frame(self.log, STOP)
        elif self.log:
            self.log.drop_final_stops()
        path = self.log.save(folder) if self.log else None
        self.log = None
        return path

    def _add_frame(self, log: RunLog, twist: Twist) -> None:
        seen = self._robot.observe()
        log.add(seen.rgb, self._loop.context_of(seen), twist)

    def _record(self, twist: Twist, since_s: float) -> None:
        """From the first movement on: the wait before it would teach a policy to stand still.

        A frame's action is the mean until the next, so a tap of a key counts for as long as it lasted.
        """
        log, now_s = self.log, self._robot.now()
        if log is None or (not log and twist == STOP) or len(log) >= MAX_FRAMES - 1:
            return
        if not log or now_s >= self._frame_due_s:
            self._frame_due_s = (
                max(self._frame_due_s + log.period_s, now_s + log.period_s / 2) if log else now_s + log.period_s
            )
            self._add_frame(log, twist)
            self._since_frame.clear()
        self._since_frame.append((twist, now_s - since_s))
        twists, durations_s = zip(*self._since_frame, strict=True)
        log.revise(Twist(*np.average(twists, axis=0, weights=durations_s).tolist()))
