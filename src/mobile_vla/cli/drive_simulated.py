"""`mobile-vla drive` in the simulator."""

from pathlib import Path

import typer

from mobile_vla.control.loop import ControlLoop, Step
from mobile_vla.control.profiles import RobotProfile
from mobile_vla.control.run_log import run_logged
from mobile_vla.control.safety import Limits
from mobile_vla.core.pages import animation
from mobile_vla.core.policy import Policy
from mobile_vla.evaluation.reports.live_view import LiveView, has_screen
from mobile_vla.evaluation.reports.replay import replay_frame
from mobile_vla.locomotion.bases import base_named
from mobile_vla.sim.judge import judge
from mobile_vla.sim.staging import asked_in, stage
from mobile_vla.sim.suites import Suite
from mobile_vla.sim.world import World


def drive_simulated(
    policy: Policy,
    instruction: str,
    robot: str,
    profile: RobotProfile,
    limits: Limits,
    out: Path,
    seed: int,
    kinds: str | None,
    given: World | None,
) -> bool:
    """Whether it ran without a fault. Missing the target is a result, and no fault."""
    staged = asked_in(given, instruction) if given else stage(instruction, seed, kinds)
    world = staged or given or Suite.named("objects", kinds).world("evaluation", seed, 0)
    base, view, frames = base_named(robot)(world), LiveView() if has_screen() else None, []
    typer.echo(world.room.describe())
    if given:
        typer.echo("\n  ".join(["It can be told:", *(goal.instruction for goal in given.goals)]))
        typer.echo(f"It is told: {instruction}")

    def show(step: Step) -> None:
        frames.append(replay_frame(base.room, instruction, step.observation.rgb, step.decision, base.path))
        if view:
            view.show(frames[-1], 1.5 if step.decision.done else step.decision.duration)

    loop = ControlLoop(base, policy, profile, limits)
    end, log = run_logged(loop, instruction, out, show, lambda: base.touched or bool(view and view.closed))
    base.wait(base.stopping_s)
    typer.echo("The robot ran into something." if base.touched else end.detail)
    if staged:
        typer.echo(judge(base, end.ending == "arrived", end.ending == "gave up"))
    else:
        typer.echo("The simulator cannot tell which one thing the sentence means, so there is no verdict.")
    if log:
        log.with_suffix(".gif").write_bytes(animation(frames, "GIF"))
        typer.echo(f"The run is in {log}, and its replay in {log.with_suffix('.gif')}.")
    return end.ending != "fault"
