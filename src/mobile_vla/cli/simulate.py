"""`mobile-vla simulate`."""

import contextlib
import time
from typing import Annotated

import typer

from mobile_vla.cli import robots
from mobile_vla.cli.options import ScenePath, chosen_worlds
from mobile_vla.core.errors import InputError


def simulate(
    instruction: Annotated[str, typer.Argument(metavar="INSTRUCTION", help="The room will hold what this names.")],
    profile: Annotated[
        str, typer.Option(help="Its kinematics and topics: burger, waffle, omni, diff, or a YAML file.")
    ] = "diff",
    seed: robots.RoomSeed = 0,
    suite: Annotated[str | None, typer.Option(help="Stand in a world of this suite, such as homes.")] = None,
    scene: ScenePath = None,
) -> None:
    """Appear as a ROS 2 robot until Ctrl-C, to try `drive --robot ros2` with no hardware."""
    from mobile_vla.cli.drive_simulated import world_in
    from mobile_vla.control.loop import RunEnd
    from mobile_vla.control.profiles import load_profile
    from mobile_vla.locomotion.bases import base_named
    from mobile_vla.sim.live import LiveBase
    from mobile_vla.sim.ros_bridge import RosBridge
    from mobile_vla.sim.staging import stage

    base, worlds = load_profile(profile), chosen_worlds(suite, [scene] if scene else [])
    world = world_in(worlds, instruction, seed) if suite or scene else stage(instruction, seed)
    if world is None:
        raise InputError('Name a colour or a kind of object that the simulator has, as in "go to the red box".')
    robot = LiveBase(world, base_named(base.kinematics), worlds, seed)
    robots.interrupt_on_termination()
    with contextlib.closing(RosBridge(robot, base.topics)), contextlib.suppress(KeyboardInterrupt):
        typer.echo(f"{robot.describe()} Waiting for commands on {base.topics.cmd_vel}.")
        while True:
            time.sleep(1)
    typer.echo(robot.verdict(instruction, RunEnd("arrived", "")))
