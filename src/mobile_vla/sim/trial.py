"""One attempt at a world's goal: the rules of stepping that recording, evaluation and Gymnasium all share."""

from mobile_vla.control.manoeuvre import Manoeuvre
from mobile_vla.control.safety import TICK_S
from mobile_vla.core.command_parser import heeded, parse_command
from mobile_vla.core.commands import Command
from mobile_vla.core.errors import InputError
from mobile_vla.core.motion import STOP
from mobile_vla.core.policy import Context, Decision, PolicySpec
from mobile_vla.core.robot import Observation
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.judge import Outcome, judge, passed_on_wrong_side


def require_si(spec: PolicySpec) -> None:
    if spec.units != "si":
        raise InputError(
            "This policy speaks in joystick units, and a suite needs m/s and rad/s. "
            "Evaluate it on recordings with --data."
        )


class Trial:
    def __init__(self, base: SimulatedBase, time_limit_s: float) -> None:
        self.base = base
        self.outcome: Outcome | None = None
        """Set when the trial is over."""
        self._time_limit_s = time_limit_s
        self._under_way = STOP

    def context(self, seen: Observation | None = None) -> Context:
        """The scan and the depth image are those of `seen`."""
        base = self.base
        return Context(
            base.now(),
            base.odometry,
            self._under_way,
            camera_ahead_m=base.world.camera.ahead,
            camera=base.camera,
            scan=seen.scan if seen else None,
            depth=seen.depth if seen else None,
            body=base.body,
        )

    def carry_out(self, decision: Decision) -> None:
        base, world = self.base, self.base.world
        decision = heeded(decision)
        if not decision.duration > 0:
            raise InputError(f"A decision must last some time, not {decision.duration} s.")
        finished = decision.done or decision.gave_up
        self._under_way = STOP if finished else decision.twist
        ticks, stuck = len(base.path), False
        if decision.command is not None and not finished:
            finished = stuck = self._manoeuvre(parse_command(decision.command))
        else:
            base.move(self._under_way)
            # A robot that stops rolls on until the command reaches its motors, and is judged where it comes to rest.
            base.wait(base.stopping_s if finished else min(decision.duration, self._time_limit_s - base.now()))
        failed = base.touched or passed_on_wrong_side(world.room, world.goal, base.path[ticks - 1 :])
        if finished or failed or base.now() >= self._time_limit_s - 1e-6:
            self.outcome = judge(base, decision.done, decision.gave_up, unable=stuck)

    def _manoeuvre(self, command: Command) -> bool:
        """Whether it got stuck."""
        base = self.base
        manoeuvre = Manoeuvre(command, base.now(), base.odometry)
        while not base.touched and base.now() < self._time_limit_s:
            base.move(manoeuvre.twist)
            base.wait(TICK_S)
            manoeuvre.update(base.now(), base.odometry)
            if manoeuvre.finished or manoeuvre.stuck:
                break
        return not manoeuvre.finished and manoeuvre.stuck
