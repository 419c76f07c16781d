"""`mobile-vla serve`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli import robots
from mobile_vla.cli.options import Device, Kinds, PolicyName, Precision, ScenePath, Sensors, chosen_worlds, refuse
from mobile_vla.control import REPLY_LIMIT_S


def serve(
    policy: PolicyName,
    host: Annotated[str, typer.Option(help="Any but loopback needs a key, in VLA_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    capacity: Annotated[int, typer.Option(min=1, help="Frames decided at once. More are refused, never queued.")] = 8,
    robot: Annotated[str | None, typer.Option(help="Also serve the web console, for omni, diff, go2 or ros2.")] = None,
    profile: robots.Profile = None,
    out: Annotated[Path, typer.Option(help="Where the console adds to drive/ and demonstrations/.")] = Path("runs"),
    seed: robots.RoomSeed = 0,
    suite: Annotated[str | None, typer.Option(help="Simulate the worlds of this suite, such as homes.")] = None,
    scene: ScenePath = None,
    sensors: Sensors = None,
    kinds: Kinds = None,
    dry_run: robots.DryRun = False,
    yes: robots.Yes = False,
    time_limit: robots.TimeLimit = None,
    distance_limit: robots.DistanceLimit = None,
    reply_limit: robots.ReplyLimit = REPLY_LIMIT_S,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Serve a policy over HTTP, and with --robot a web console."""
    from mobile_vla.control.loop import ControlLoop
    from mobile_vla.control.safety import EmergencyStop
    from mobile_vla.control.station import Station
    from mobile_vla.loading import load_policy
    from mobile_vla.serving.app import create_app, key_for, listen, server_for

    if robot in (None, "ros2"):
        refuse(
            "goes with a simulated --robot: omni, diff or go2", suite=suite, scene=scene, sensors=sensors, kinds=kinds
        )
    key, limits = key_for(host), robots.limits_of(time_limit, distance_limit, reply_limit)
    loaded, station, emergency = load_policy(policy, device, precision), None, EmergencyStop()
    if robot:
        robots.interrupt_on_termination()
    with ExitStack() as cleanup:
        if robot == "ros2":
            base = robots.profile_for(robot, profile)
            real = cleanup.enter_context(robots.real_robot(base, emergency, dry_run, yes))
            station = Station(ControlLoop(real, loaded, base, limits, emergency), out, dry_run=dry_run)
        elif robot:
            from mobile_vla.locomotion.bases import base_named
            from mobile_vla.sim.live import LiveBase
            from mobile_vla.sim.rigging import Rigging

            base, rigging = robots.profile_for(robot, profile), Rigging(sensors or "rgb")
            if loaded.spec.needs_camera and not (suite or scene or kinds):
                suite = "homes"
            worlds = chosen_worlds(suite, [scene] if scene else [], kinds)
            live = LiveBase(rigging.apply(worlds.world("evaluation", seed, 0)), base_named(robot), worlds, seed)
            station = Station(ControlLoop(live, loaded, base, limits, emergency), out, live)
        if station:
            cleanup.callback(lambda: typer.echo(station.message))
            cleanup.enter_context(closing(station))
        server = server_for(create_app(loaded, Path(policy).name, key, capacity, station), emergency.engage)
        listener = cleanup.enter_context(listen(host, port))
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        typer.echo(f"Serving at {address}, with {'the console there' if station else 'its documentation at /docs'}.")
        server.run([listener])
