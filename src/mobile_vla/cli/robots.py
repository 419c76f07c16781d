"""What the commands that move a robot share: choosing it, asking before it moves, and stopping it on a signal."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from mobile_vla.control import DISTANCE_LIMIT_M, TIME_LIMIT_S
from mobile_vla.core.errors import InputError, choose

if TYPE_CHECKING:
    from mobile_vla.control.profiles import RobotProfile
    from mobile_vla.control.ros2 import Ros2Robot
    from mobile_vla.control.safety import EmergencyStop, Limits

Profile = Annotated[str | None, typer.Option(help="burger, waffle, omni, diff, go2, or a YAML file. ros2 needs one.")]
RoomSeed = Annotated[int, typer.Option(min=0, help="Chooses the simulated room.")]
TimeLimit = Annotated[
    float | None, typer.Option(help=f"Seconds for one instruction. By default the policy's own, or {TIME_LIMIT_S:g}.")
]
DistanceLimit = Annotated[
    float | None,
    typer.Option(help=f"Metres for one instruction. By default the policy's own, or {DISTANCE_LIMIT_M:g}."),
]
ReplyLimit = Annotated[float, typer.Option(help="Seconds that the policy may take over a frame.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="With ros2: decide, but send no commands.")]
Yes = Annotated[bool, typer.Option("--yes", help="With ros2: move without asking first.")]


def profile_for(robot: str, profile: str | None) -> "RobotProfile":
    from mobile_vla.control.profiles import PROFILES, load_profile

    if robot == "ros2":
        if not profile:
            raise InputError(f"A real robot needs --profile: {', '.join(PROFILES)}, or a YAML file.")
        return load_profile(profile)
    from mobile_vla.locomotion.bases import BASES
    from mobile_vla.locomotion.gait import Gait, is_gait

    kind = Gait(robot).manifest.robot if robot not in BASES and is_gait(robot) else robot
    choose("robot", kind, dict.fromkeys([*BASES, "ros2"]))
    return load_profile(profile or kind)


def limits_of(time_s: float | None, distance_m: float | None, reply_s: float) -> "Limits":
    from mobile_vla.control.safety import Limits

    return Limits.parse({"time_s": time_s, "distance_m": distance_m, "reply_s": reply_s}, "The limits")


def interrupt_on_termination() -> None:
    """Whatever would end or freeze the program then unwinds as Ctrl-C does, which stops the robot on the way."""
    numbers = [
        getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP") if hasattr(signal, name)
    ]

    def interrupt(*_: object) -> None:
        # A second signal must not cut short the stopping and the saving that the first one began.
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)


@contextmanager
def real_robot(profile: "RobotProfile", emergency: "EmergencyStop", dry_run: bool, yes: bool) -> Iterator["Ros2Robot"]:
    from mobile_vla.control.ros2 import Ros2Robot

    if not (dry_run or yes):
        question = f"This moves the robot on {profile.topics.cmd_vel} at up to {profile.max_speed:g} m/s. Go ahead?"
        typer.confirm(question, abort=True, err=True)
    with closing(Ros2Robot(profile, emergency, dry_run)) as robot:
        guard = (
            "It stops for obstacles in the scan."
            if robot.has_scan
            else "There is no scan, so it does NOT stop for obstacles."
        )
        typer.echo(f"Connected. {'Dry run: no commands are sent.' if dry_run else guard}", err=True)
        yield robot
