"""`mobile-vla drive` in the simulator."""

from pathlib import Path

import typer

from mobile_vla.control.loop import ControlLoop, Step
from mobile_vla.control.profiles import RobotProfile
from mobile_vla.control.run_log import run_logged
from mobile_vla.control.safety import Limits
from mobile_vla.core.pages import animation
from mobile_vla.core.policy import Policy, PolicySpec
from mobile_vla.evaluation.reports.live_view import LiveView, has_screen
from mobile_vla.evaluation.reports.replay import replay_frame, replay_frames
from mobile_vla.evaluation.rollout import Recorder
from mobile_vla.locomotion.bases import base_named
from mobile_vla.sim.judge import judge
from mobile_vla.sim.rigging import Rigging
from mobile_vla.sim.scenes.furniture import CREDIT
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.scenes.sources import Home
from mobile_vla.sim.scenes.staging import stage_in_scene
from mobile_vla.sim.scenes.suite import SceneSuite
from mobile_vla.sim.staging import asked_in, names_a_colour, stage
from mobile_vla.sim.suites import Suite, Worlds
from mobile_vla.sim.world import World

_MOST_FRAMES = 100


def world_in(worlds: Worlds, instruction: str | None, seed: int) -> World:
    if isinstance(worlds, SceneSuite):
        return stage_in_scene(worlds, instruction, seed)
    return worlds.world("evaluation", seed, 0)


def usual_world(spec: PolicySpec, instruction: str, seed: int, kinds: str | None) -> World | None:
    """Where neither --suite nor --scene is given. None leaves it to the sentence to set a room of simple shapes."""
    if spec.needs_camera and not (kinds or names_a_colour(instruction)):
        return stage_in_scene(SceneSuite(), instruction, seed)
    return None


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
    rigging: Rigging | None = None,
) -> bool:
    """Whether it ran without a fault. Missing the target is a result, and no fault."""
    staged = asked_in(given, instruction) if given else stage(instruction, seed, kinds)
    world = (rigging or Rigging()).apply(staged or given or Suite.named("objects", kinds).world("evaluation", seed, 0))
    base, view = base_named(robot)(world), LiveView() if has_screen() else None
    recorder, goal = Recorder(base), staged.goal if staged else None
    _introduce(given or world, instruction, listed=given is not None)
    if goal and goal.target is None:
        typer.echo(f"Nothing here is called {goal.named.kind}, so the right result is that the policy gives up.")

    def show(step: Step) -> None:
        recorder.add(step.decision)
        if view:
            frame = replay_frame(base.room, instruction, step.observation.rgb, step.decision, base.path, goal)
            view.show(frame, 1.5 if step.decision.done else step.decision.duration)

    loop = ControlLoop(base, policy, profile, limits)
    end, log = run_logged(loop, instruction, out, show, lambda: base.touched or bool(view and view.closed))
    base.wait(base.stopping_s)
    typer.echo("The robot ran into something." if base.touched else end.detail)
    rollout = recorder.finish(judge(base, end.ending == "arrived", end.ending == "gave up"))
    if not staged:
        typer.echo("The simulator cannot tell which one thing the sentence means, so there is no verdict.")
    elif rollout.cause and end.ending not in ("fault", "cancelled"):
        typer.echo(f"{rollout.outcome} The likely cause: {rollout.cause}.")
    else:
        typer.echo(rollout.outcome)
    if log and rollout.decisions:
        frames = replay_frames(rollout, _MOST_FRAMES, None if staged else instruction)
        log.with_suffix(".gif").write_bytes(animation(frames, "GIF"))
        typer.echo(f"The run is in {log}, and its replay in {log.with_suffix('.gif')}.")
    return end.ending != "fault"


def _introduce(world: World, instruction: str, listed: bool) -> None:
    typer.echo(world.room.describe())
    if isinstance(world.room, MeshRoom):
        if isinstance(world.room.source, Home):
            typer.echo(CREDIT)
    elif listed:
        typer.echo("\n  ".join(["It can be told:", *(goal.instruction for goal in world.goals)]))
    if listed:
        typer.echo(f"It is told: {instruction}")
