"""`mobile-vla drive --robot ros2`."""

import queue
import sys
from pathlib import Path

import typer

from mobile_vla.cli.robots import real_robot
from mobile_vla.control.loop import ControlLoop, RunEnd, Step
from mobile_vla.control.profiles import RobotProfile
from mobile_vla.control.run_log import run_logged
from mobile_vla.control.safety import EmergencyStop, Limits
from mobile_vla.control.verdicts import VERDICTS, write_verdict
from mobile_vla.core.errors import InputError
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.policy import Policy


def drive_real(
    policy: Policy,
    instruction: str,
    profile: RobotProfile,
    limits: Limits,
    out: Path,
    dry_run: bool,
    yes: bool,
    listen: bool,
) -> bool:
    """Whether the last run ended on the policy's own word."""
    profile.check_camera(policy.spec)
    emergency, waiting = EmergencyStop(), queue.Queue[str]()
    with real_robot(profile, emergency, dry_run, yes) as robot:
        loop = ControlLoop(robot, policy, profile, limits, emergency)
        if listen:
            robot.listen(waiting.put)

        def show(step: Step) -> None:
            robot.report(state="driving", instruction=instruction, twist=step.twist, latency_s=step.latency_s)
            if dry_run:
                typer.echo(
                    "x {:+.2f}  y {:+.2f}  yaw {:+.2f}".format(*step.twist) + f"  in {1000 * step.latency_s:.0f} ms"
                )

        upcoming: str | None = instruction
        while upcoming:
            instruction, end = upcoming, RunEnd("interrupted", "The program is ending.")
            try:
                end, log = run_logged(loop, instruction, out, show, lambda: not waiting.empty(), dry_run)
            finally:
                robot.report(state=end.ending, instruction=instruction, detail=end.detail)
            typer.echo(end.detail + (f" The run is in {log}." if log else ""))
            upcoming = _next_instruction(waiting, emergency) if listen else None
    if log and not dry_run and sys.stdin.isatty():
        _ask_verdict(log)
    return end.ending in ("arrived", "gave up")


def _next_instruction(waiting: "queue.Queue[str]", emergency: EmergencyStop) -> str | None:
    """The newest that is one, or None once the emergency stop is engaged."""
    while not emergency.engaged:
        try:
            text = waiting.get(timeout=0.1)
            if waiting.empty():
                return clean_instruction(text)
        except queue.Empty:
            pass
        except InputError as error:
            typer.echo(error, err=True)
    return None


def _ask_verdict(log: Path) -> None:
    while verdict := typer.prompt(f"How did it end? {', '.join(VERDICTS)}; or Enter to skip", "", show_default=False):
        try:
            write_verdict(log, verdict)
            return
        except InputError as error:
            typer.echo(error, err=True)
