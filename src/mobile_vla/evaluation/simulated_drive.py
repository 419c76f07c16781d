"""One instruction in the simulator, through the control loop that drives real robots."""

from collections.abc import Callable
from dataclasses import dataclass

from mobile_vla.control.loop import ControlLoop, RunEnd, Step
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.judge import Outcome, judge


@dataclass(frozen=True)
class SimulatedDrive:
    end: RunEnd
    outcome: Outcome


def drive_simulated(
    loop: ControlLoop,
    base: SimulatedBase,
    instruction: str,
    on_step: Callable[[Step], None],
    cancelled: Callable[[], bool] = lambda: False,
) -> SimulatedDrive:
    """`base` is the loop's robot. A collision ends the run, as it would in a suite."""
    end = loop.run(instruction, on_step, lambda: base.touched or cancelled())
    base.wait(base.world.motors.delay_s)
    return SimulatedDrive(end, judge(base, end.ending == "arrived", end.ending == "gave up"))
