"""`mobile-vla drive`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli import robots
from mobile_vla.cli.options import (
    Device,
    Kinds,
    PolicyName,
    Precision,
    ReuseChunk,
    ScenePath,
    Sensors,
    Snap,
    chosen_worlds,
    refuse,
)
from mobile_vla.control import REPLY_LIMIT_S
from mobile_vla.core.errors import InputError


def drive(
    policy: PolicyName,
    instruction: Annotated[
        str | None,
        typer.Argument(metavar="INSTRUCTION", help='Such as "go to the red box". Optional with --suite or --scene.'),
    ] = None,
    robot: Annotated[str, typer.Option(help="omni, diff or go2 in the simulator, or ros2.")] = "diff",
    profile: robots.Profile = None,
    out: Annotated[Path, typer.Option(help="The folder to which each run is added.")] = Path("runs/drive"),
    seed: robots.RoomSeed = 0,
    suite: Annotated[
        str | None, typer.Option(help="Drive in a world of this suite, such as homes or routes, which --seed picks.")
    ] = None,
    scene: ScenePath = None,
    sensors: Sensors = None,
    kinds: Kinds = None,
    dry_run: robots.DryRun = False,
    yes: robots.Yes = False,
    listen: Annotated[
        bool, typer.Option("--listen", help="With ros2: also take instructions from the topic, until Ctrl-C.")
    ] = False,
    time_limit: robots.TimeLimit = None,
    distance_limit: robots.DistanceLimit = None,
    reply_limit: robots.ReplyLimit = REPLY_LIMIT_S,
    snap: Snap = False,
    reuse_chunk: ReuseChunk = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Drive a robot with a sentence."""
    from mobile_vla.control.execution import Executed
    from mobile_vla.core.instructions import clean_instruction
    from mobile_vla.core.stopping import means_stop
    from mobile_vla.loading import load_policy

    if suite and robot == "ros2":
        raise InputError("--suite picks a simulated world, and ros2 is a real robot. Leave one of them out.")
    instruction, world = None if instruction is None else clean_instruction(instruction), None
    if robot == "ros2":
        refuse("is for the simulator, and ros2 is a real robot", scene=scene, sensors=sensors, kinds=kinds)
    else:
        from mobile_vla.cli.drive_simulated import drive_simulated, usual_world, world_in
        from mobile_vla.sim.rigging import Rigging

        refuse("goes with --robot ros2", dry_run=dry_run, listen=listen)
        rigging = Rigging(sensors or "rgb")
        if suite or scene:
            world = world_in(chosen_worlds(suite, [scene] if scene else [], kinds), instruction, seed)
    if instruction is None:
        instruction = world.goal.instruction if world else ""
    instruction, base = clean_instruction(instruction), robots.profile_for(robot, profile)
    limits = robots.limits_of(time_limit, distance_limit, reply_limit)
    loaded = load_policy(policy, device, precision)
    if hasattr(loaded, "reading") and not means_stop(instruction):
        route = loaded.reading(instruction)
        typer.echo(f"It is read as: {route}.")
        if route.exits and not (world or robot == "ros2"):
            raise InputError("That leads through doorways, and the simulator's room has none. Add --suite routes.")
    driver = Executed(loaded, snap, reuse_chunk)
    base.check_suits(driver.spec)
    robots.interrupt_on_termination()
    if robot == "ros2":
        from mobile_vla.cli.drive_real import drive_real

        ended_well = drive_real(driver, instruction, base, limits, out, dry_run, yes, listen)
    else:
        world = world or usual_world(driver.spec, instruction, seed, kinds)
        ended_well = drive_simulated(driver, instruction, robot, base, limits, out, seed, kinds, world, rigging)
    raise typer.Exit(0 if ended_well else 1)
