"""An operator's station: one thread that drives a robot by policy or by hand, on orders from other threads."""

import queue
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from mobile_vla.control.loop import ControlLoop, RunEnd, Step
from mobile_vla.control.run_log import run_logged
from mobile_vla.control.safety import TICK_S, stop_surely
from mobile_vla.control.teleoperation import Teleoperation
from mobile_vla.core.errors import InputError
from mobile_vla.core.instructions import clean_instruction


class Stage(Protocol):
    """What a simulated robot's surroundings add."""

    def describe(self) -> str: ...

    def renew(self) -> None: ...

    def verdict(self, instruction: str, end: RunEnd) -> str: ...


class Station:
    def __init__(self, loop: ControlLoop, out: Path, stage: Stage | None = None, dry_run: bool = False) -> None:
        self.loop, self.stage, self._out, self._dry_run = loop, stage, out, dry_run
        self.hand = Teleoperation(loop)
        self.message = "Ready."
        self.instruction: str | None = None
        """The one that the policy is driving."""
        self.steps: deque[Step] = deque(maxlen=8)
        loop.notify = self._say
        self._orders: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._generation = 0
        self._thread = threading.Thread(target=self._serve, name="station", daemon=True)
        self._thread.start()

    def instruct(self, instruction: str) -> None:
        """Takes the place of any instruction under way."""
        instruction = clean_instruction(instruction)
        if self.loop.emergency.engaged:
            raise InputError("The emergency stop is engaged. Release it first.")
        if self.hand.log is not None:
            raise InputError("A recording is under way. Finish it first.")
        generation = self.cancel()
        self._orders.put(lambda: self._drive(instruction, generation))

    def cancel(self) -> int:
        """Ends the run under way, and any that was ordered and has not begun."""
        self._generation += 1
        return self._generation

    def emergency_stop(self) -> None:
        self.loop.emergency.engage()
        self.cancel()
        self._say("The emergency stop is engaged.")

    def release(self) -> None:
        self.loop.emergency.release()
        self._say("Ready.")

    def steer(self, x: float, y: float, yaw: float) -> None:
        """A hand on the stick overrules the policy."""
        self.hand.hold(x, y, yaw)
        if x or y or yaw:
            self.cancel()

    def record(self, instruction: str) -> None:
        instruction = clean_instruction(instruction)
        if self._dry_run:
            raise InputError("In a dry run the robot does not move, so there is nothing to record.")
        self.cancel()
        self._orders.put(lambda: self._start_recording(instruction))

    def finish_recording(self) -> None:
        self._orders.put(lambda: self._save_recording(arrived=True))

    def renew_stage(self) -> None:
        self.let_go()
        if self.stage:
            self._orders.put(self.stage.renew)

    def let_go(self) -> None:
        """The operator has gone. The robot stops, and a recording is kept as far as it got."""
        self.cancel()
        self.hand.hold(0, 0, 0)
        self._orders.put(lambda: self._save_recording(arrived=False))

    def close(self) -> None:
        self.let_go()
        self._orders.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while True:
            try:
                if self._orders.empty():
                    self.hand.tick(TICK_S)
                    continue
                self.hand.stop()
                if (order := self._orders.get()) is None:
                    return
                order()
            except Exception as error:  # Whatever failed, the robot stands and the operator keeps control.
                self.hand.hold(0, 0, 0)
                stop_surely(self.loop.robot)
                self._say(f"Stopped: {error}")

    def _drive(self, instruction: str, generation: int) -> None:
        if generation != self._generation:
            return
        self._save_recording(arrived=False)
        self.steps.clear()
        self.instruction, self.message = instruction, "Driving."
        try:
            end, _ = run_logged(
                self.loop,
                instruction,
                self._out / "drive",
                self.steps.append,
                lambda: generation != self._generation,
                self._dry_run,
            )
        finally:
            self.instruction = None
        self._say(f"{end.detail} {self.stage.verdict(instruction, end) if self.stage else ''}".strip())

    def _start_recording(self, instruction: str) -> None:
        self._save_recording(arrived=False)
        (self._out / "demonstrations").mkdir(parents=True, exist_ok=True)
        self.hand.start_recording(instruction)
        self.steps.clear()
        self._say("Recording, from your first move on. Press Finish at the goal.")

    def _save_recording(self, arrived: bool) -> None:
        if self.hand.log is not None:
            path = self.hand.finish_recording(self._out / "demonstrations", arrived)
            self._say(f"Saved {path}." if path else "The robot never moved, so nothing was saved.")

    def _say(self, message: str) -> None:
        self.message = message
