"""The control loop, for every `Robot`.

The calling thread ticks the robot and never waits for the policy, which thinks on a thread of its own. So
whatever the policy does, the ticks go on, and a command that is not renewed in time lapses to zero.
"""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import TypeVar

from mobile_vla.control.manoeuvre import Manoeuvre
from mobile_vla.control.profiles import RobotProfile
from mobile_vla.control.safety import STALE_S, TICK_S, EmergencyStop, Governor, Halt, Limits, stop_surely
from mobile_vla.core.actions import ActionTable
from mobile_vla.core.command_parser import UnreadableCommand, heeded, parse_command
from mobile_vla.core.commands import Command
from mobile_vla.core.errors import InputError, MobileVLAError
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.motion import STOP, Twist
from mobile_vla.core.policy import Context, Decision, Policy, PolicySpec, Session
from mobile_vla.core.progress import say
from mobile_vla.core.robot import Observation, Robot
from mobile_vla.core.sensors import checked_context
from mobile_vla.core.stopping import means_stop

T = TypeVar("T")

_GRACE_S = 0.25
"""How long a command outlasts its duration while the next is being decided."""
_START_TIMEOUT_S = 60.0
_LONGEST_DECISION_S = 10.0
_LONGEST_STRETCH_S = 2.0
_LEAD = 1.25
"""The next command is asked for when the present one has so many of the last thinking time left."""


@dataclass(frozen=True)
class Step:
    observation: Observation
    decision: Decision
    latency_s: float
    twist: Twist
    """What the base was asked for, in m/s and rad/s."""
    context: Context = field(default_factory=Context)
    """What the policy was given with the frame."""


@dataclass(frozen=True)
class RunEnd:
    ending: str
    """`arrived` and `gave up` are the policy's word. Anything else names what stopped the run."""
    detail: str


def _end_of(decision: Decision, spec: PolicySpec) -> RunEnd:
    if decision.done:
        return RunEnd("arrived", "The policy says that it has arrived.")
    try:
        parse_command("stop" if decision.command is None else decision.command)
    except UnreadableCommand as error:
        return RunEnd("gave up", f"The policy's answer {error}")
    # A classifier's label names an action, and is no reason.
    actions = [row.label for row in spec.action_space.classes] if isinstance(spec.action_space, ActionTable) else []
    reason = f": {decision.label.rstrip('.')}" if decision.label and decision.label not in actions else ""
    return RunEnd("gave up", f"The policy says that it cannot get there{reason}.")


def _in_background(work: Callable[[], T]) -> Future[T]:
    """On a daemon thread, so that a policy that hangs cannot keep the program from ending."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="policy", daemon=True).start()
    return future


class ControlLoop:
    def __init__(
        self,
        robot: Robot,
        policy: Policy,
        profile: RobotProfile,
        limits: Limits | None = None,
        emergency: EmergencyStop | None = None,
        notify: Callable[[str], None] = say,
    ) -> None:
        profile.check_suits(policy.spec)
        if policy.spec.needs_camera and profile.camera is None and robot.observe().camera is None:
            profile.check_camera(policy.spec)
        self.robot, self.policy, self.profile = robot, policy, profile
        self.limits, self.emergency, self.notify = limits or Limits(), emergency or EmergencyStop(), notify

    def run(
        self,
        instruction: str,
        on_step: Callable[[Step], None] = lambda step: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> RunEnd:
        """Drives until the policy stops or something stops it. However it ends, the robot is told to stand.

        `on_step` and `cancelled` are called between ticks, and must return at once.
        """
        instruction = clean_instruction(instruction)
        run = _Run(self, on_step, cancelled)
        try:
            return RunEnd("cancelled", "Stopped.") if means_stop(instruction) else run.drive(instruction)
        except Halt as halt:
            return RunEnd(halt.ending, str(halt))
        except MobileVLAError as error:
            return RunEnd("fault", str(error))
        finally:
            stop_surely(self.robot)

    def context_of(self, seen: Observation) -> Context:
        """All that the robot and its profile know at the time of a frame."""
        camera, scan = seen.camera or self.profile.camera, seen.scan
        if scan is None and (newest := self.robot.vitals().scan) and newest.age_s <= STALE_S:
            scan = newest.points
        context = Context(
            captured_at_s=seen.captured_at_s,
            odometry=seen.odometry,
            camera_ahead_m=camera.ahead_m if camera else self.profile.camera_ahead_m,
            camera=camera,
            scan=scan,
            depth=seen.depth,
            body=self.profile.body,
            real_time=self.robot.real_time,
        )
        return checked_context(context, seen.rgb)


class _Run:
    def __init__(self, loop: ControlLoop, on_step: Callable[[Step], None], cancelled: Callable[[], bool]) -> None:
        self._loop, self._robot, self._on_step, self._cancelled = loop, loop.robot, on_step, cancelled
        self._governor = Governor(loop.robot, loop.profile, loop.emergency, loop.policy.spec.replans)
        self._wanted, self._lapses_at_s, self._ends_at_s = STOP, -math.inf, math.inf
        self._time_limit_s = loop.limits.time_for(loop.policy.spec)
        self._distance_limit_m = loop.limits.distance_for(loop.policy.spec)
        self._manoeuvre: Manoeuvre | None = None
        self._said: set[str] = set()

    def drive(self, instruction: str) -> RunEnd:
        loop, robot = self._loop, self._robot
        session = self._await(lambda: self._warm_session(instruction), _START_TIMEOUT_S)
        self._ends_at_s = robot.now() + self._time_limit_s
        while True:
            asked_at_s = robot.now()
            step = self._await(lambda: self._think(session), loop.limits.reply_s)
            decision, latency_s = step.decision, step.latency_s
            finished = decision.done or decision.gave_up
            if decision.command is not None and not finished:
                thought_s = robot.now() - asked_at_s
                self._carry_on()
                self._on_step(replace(step, twist=self._begin(parse_command(decision.command))))
                self._carry_on(_LEAD * thought_s)
                continue
            if not decision.gave_up:
                self._carry_on()
            twist, duration_s = (STOP, 0.0) if finished else self._fit(decision)
            late = not finished and robot.now() - asked_at_s > duration_s
            # A decision's time runs from its frame, which keeps the rate. A late one would then have none left.
            due_s = (robot.now() if late else asked_at_s) + duration_s
            self._wanted, self._lapses_at_s = twist, due_s + _GRACE_S
            if finished:
                self._governor.halt()
            self._on_step(replace(step, twist=twist))
            if finished:
                return _end_of(decision, loop.policy.spec)
            if late:
                self._say_once(
                    "rate",
                    f"The policy took {latency_s:.2f} s, so its trained period of {duration_s:.2f} s cannot be kept.",
                )
            while (left_s := due_s - robot.now()) > 1e-6:
                self._tick(min(left_s, TICK_S))

    def _begin(self, command: Command) -> Twist:
        """Gives its twist at full speed."""
        slowdown = self._loop.profile.slowdown(command.twist)
        self._manoeuvre = Manoeuvre(command, self._robot.now(), self._robot.vitals().odometry, slowdown)
        self._wanted = STOP
        self._tick(TICK_S)  # Even a command too small to drive takes some time, in which the limits are checked.
        return command.twist.slowed(slowdown)

    def _carry_on(self, until_left_s: float = 0.0) -> None:
        while self._manoeuvre and self._manoeuvre.left_s > until_left_s:
            self._tick(TICK_S)

    def _warm_session(self, instruction: str) -> Session:
        """A first inference is slow. It is spent on a session that is thrown away, while the robot stands."""
        if self._robot.real_time:
            self._think(self._loop.policy.start(instruction))
        return self._loop.policy.start(instruction)

    def _think(self, session: Session) -> Step:
        """The step's twist is still zero."""
        seen, started = self._robot.observe(), perf_counter()
        remaining = self._manoeuvre.remaining if self._manoeuvre else None
        context = replace(self._loop.context_of(seen), under_way=self._governor.sent, remaining=remaining)
        decision = session.step(seen.rgb, context)
        if not isinstance(decision, Decision):
            raise InputError(f"The policy's step returned a {type(decision).__name__}, and must return a Decision.")
        return Step(seen, heeded(decision), perf_counter() - started, STOP, context)

    def _fit(self, decision: Decision) -> tuple[Twist, float]:
        """A base too slow for a decision drives the same arc for longer, so the history still means the same."""
        if not all(map(math.isfinite, decision.twist)) or not 0 < decision.duration <= _LONGEST_DECISION_S:
            raise Halt("fault", f"The policy asked for {decision.twist} for {decision.duration} s.")
        twist = self._loop.profile.translate(decision.twist, self._loop.policy.spec)
        slowdown = self._loop.profile.slowdown(twist)
        if slowdown > 1.01:
            self._say_once(
                "limits",
                "The base is slower than the policy: each decision is driven more slowly, for longer.",
            )
        duration_s = min(decision.duration * slowdown, max(decision.duration, _LONGEST_STRETCH_S))
        return twist.slowed(slowdown), duration_s

    def _await(self, work: Callable[[], T], timeout_s: float) -> T:
        future, deadline_s = _in_background(work), self._robot.now() + timeout_s
        if not self._robot.real_time:
            wait([future])
        while not future.done() and self._robot.now() <= deadline_s:
            self._tick(TICK_S / 4)
        if self._robot.now() > deadline_s:
            raise Halt("slow reply", f"The policy did not answer within {timeout_s:g} s.")
        if error := future.exception():
            raise Halt("fault", str(error) or type(error).__name__) from error
        return future.result()

    def _tick(self, duration_s: float) -> None:
        now_s = self._robot.now()
        if self._cancelled():
            raise Halt("cancelled", "The run was cancelled.")
        if now_s >= self._ends_at_s:
            raise Halt("out of time", f"The limit of {self._time_limit_s:g} s for one instruction is reached.")
        if self._governor.commanded_m >= self._distance_limit_m:
            raise Halt("too far", f"The limit of {self._distance_limit_m:g} m for one instruction is reached.")
        if not (manoeuvre := self._manoeuvre):
            self._governor.tick(self._wanted if now_s < self._lapses_at_s else None, duration_s)
            return
        self._governor.tick(manoeuvre.twist, min(duration_s, max(manoeuvre.left_s, TICK_S / 10)))
        manoeuvre.update(self._robot.now(), self._robot.vitals().odometry)
        if manoeuvre.finished:
            self._manoeuvre, self._lapses_at_s = None, self._robot.now() + _GRACE_S
        elif manoeuvre.stuck:
            raise Halt("stuck", "Odometry shows far less motion than was commanded. Check the wheels and the odometry.")

    def _say_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self._loop.notify(message)
