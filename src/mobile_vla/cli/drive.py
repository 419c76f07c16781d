"""`mobile-vla drive`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import Device, Kinds, PolicyName, Precision
from mobile_vla.core.files import next_unused, require_unused


def drive(
    policy: PolicyName,
    instruction: Annotated[str, typer.Argument(metavar="INSTRUCTION", help='Such as "go to the red box".')],
    robot: Annotated[str, typer.Option(help="omni or diff.")] = "diff",
    profile: Annotated[str | None, typer.Option(help="burger, waffle, omni, diff, or a YAML file.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for the replay. By default runs/drive.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the simulated room.")] = 0,
    kinds: Kinds = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for the instruction.")] = 60.0,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Drive a robot with a sentence."""
    from mobile_vla.control.loop import ControlLoop, Step
    from mobile_vla.control.profiles import load_profile
    from mobile_vla.control.safety import Limits
    from mobile_vla.core.policy import clean_instruction
    from mobile_vla.evaluation.live_view import LiveView, has_screen
    from mobile_vla.evaluation.replay import animation, replay_frame
    from mobile_vla.evaluation.simulated_drive import drive_simulated
    from mobile_vla.loading import load_policy
    from mobile_vla.sim.base import SimulatedBase
    from mobile_vla.sim.staging import stage
    from mobile_vla.sim.suites import Suite

    instruction, out = clean_instruction(instruction), out or next_unused(Path("runs/drive"))
    require_unused(out)
    staged = stage(instruction, seed, kinds)
    world = staged or Suite.named("objects", kinds).world("evaluation", seed, 0)
    base = SimulatedBase(world, robot)
    limits = Limits.parse({"time_s": time_limit}, "--time-limit")
    loop = ControlLoop(base, load_policy(policy, device, precision), load_profile(profile or robot), limits)
    typer.echo("The room holds: " + ", ".join(f"{each.colour} {each.kind}" for each in world.room.things) + ".")
    view, frames = LiveView() if has_screen() else None, []

    def show(step: Step) -> None:
        frames.append(replay_frame(world, instruction, step.observation.rgb, step.decision, base.path))
        if view:
            view.show(frames[-1], 1.5 if step.decision.done else step.decision.duration)

    result = drive_simulated(loop, base, instruction, show, lambda: bool(view and view.closed))
    typer.echo("The robot ran into something." if base.touched else result.end.detail)
    if staged:
        typer.echo(f"Verdict: {result.outcome.ending}, {result.outcome.distance_m:.2f} m from the target.")
    else:
        typer.echo("The sentence names no colour or kind of object that the simulator has, so there is no verdict.")
    if frames:
        out.mkdir(parents=True, exist_ok=True)
        (out / "replay.gif").write_bytes(animation(frames, "GIF"))
        typer.echo(f"Replay: {out / 'replay.gif'}")
