"""`mobile-vla eval`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mobile_vla.cli.options import (
    AsJson,
    Device,
    Kinds,
    Language,
    Look,
    PolicyName,
    Precision,
    Reading,
    Report,
    ReuseChunk,
    Sensors,
    Snap,
    chosen_worlds,
    print_json,
    reads_recordings,
    refuse,
)
from mobile_vla.cli.tables import print_offline, print_suite, print_sweep
from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.files import require_new_file

if TYPE_CHECKING:
    from mobile_vla.core.policy import Policy


@reads_recordings
def evaluate(
    reading: Reading,
    policy: PolicyName,
    suite: Annotated[
        str | None,
        typer.Option(
            help="Closed loop: homes, objects, detour, routes, follow, awkward, novel or absent. POLICY may be expert."
        ),
    ] = None,
    scene: Annotated[
        list[Path] | None,
        typer.Option(help="Closed loop, in a scene folder or an MJCF, OBJ or glTF file. Repeatable."),
    ] = None,
    data: Annotated[list[Path] | None, typer.Option(help="Offline, on these recordings. Repeatable.")] = None,
    robot: Annotated[str, typer.Option(help="omni, diff or go2.")] = "diff",
    episodes: Annotated[
        int | None, typer.Option(min=1, help="In all. By default 200, or 100 in homes and scenes.")
    ] = None,
    sensors: Sensors = None,
    absent: Annotated[
        bool, typer.Option("--absent", help="In homes and scenes, ask for things that are not there.")
    ] = False,
    camera_height: Annotated[float | None, typer.Option(help="Every camera is so many metres high.")] = None,
    camera_fov: Annotated[float | None, typer.Option(help="Every lens is so many degrees across.")] = None,
    tilt_error: Annotated[
        float | None, typer.Option(help="Tell the policy that the camera looks down by so many degrees more.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the evaluation worlds.")] = 0,
    controls: Annotated[
        bool, typer.Option("--controls", help="Also run the expert, a blank image and the wrong instruction.")
    ] = False,
    control_episodes: Annotated[
        int | None, typer.Option(min=1, help="Run the controls on only so many episodes.")
    ] = None,
    rival: Annotated[str | None, typer.Option(help="Another policy, to compare on the same episodes.")] = None,
    kinds: Kinds = None,
    language: Language = "en",
    look: Look = None,
    sweep: Annotated[
        str | None,
        typer.Option(help="Run again under hardships: all, or some of light,blur,noise,height,fov,latency,dropped."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the sweep in this new .png or .svg file.")] = None,
    profile: Annotated[
        str | None, typer.Option(help="Drive through the control loop, within a robot profile's limits.")
    ] = None,
    all_frames: Annotated[
        bool, typer.Option("--all-frames", help="Offline, include the frames that it trained on.")
    ] = False,
    snap: Snap = False,
    reuse_chunk: ReuseChunk = False,
    report: Report = None,
    as_json: AsJson = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Evaluate a policy, beside its controls."""
    from mobile_vla.control.execution import Executed
    from mobile_vla.control.profiles import load_profile
    from mobile_vla.loading import load_policy

    def load(name: str) -> "Policy":
        return load_policy(name, device, precision)

    if report:
        require_new_file(report)
    if plot:
        choose("kind of picture file", plot.suffix.lower(), dict.fromkeys([".png", ".svg"]))
        require_new_file(plot)
        if not sweep:
            raise InputError("--plot draws a sweep. Add --sweep all.")
    if (suite or scene) and not data:
        from mobile_vla.evaluation.closed_loop import evaluate_suite
        from mobile_vla.evaluation.reports.suite import write_suite_report
        from mobile_vla.evaluation.robustness import factors_named, plot_sweep, run_sweep
        from mobile_vla.sim.rigging import Rigging
        from mobile_vla.sim.scenes.suite import SceneSuite

        refuse("goes with --data", all_frames=all_frames)
        rigging = Rigging(sensors or "rgb", camera_height, camera_fov, tilt_error or 0.0)
        chosen = chosen_worlds(suite, scene or (), kinds, language, look, absent)
        episodes = episodes or (100 if isinstance(chosen, SceneSuite) else 200)
        each_control = control_episodes or (episodes if controls else 0)
        factors = factors_named(sweep, robot, isinstance(chosen, SceneSuite)) if sweep else ()
        driver = None if policy == "expert" else Executed(load(policy), snap, reuse_chunk)
        within = load_profile(profile) if profile else None
        run = partial(evaluate_suite, driver, chosen, robot, episodes, seed, profile=within, rigging=rigging)
        result = run(each_control, Executed(load(rival), snap, reuse_chunk) if rival else None)
        swept = run_sweep(result, factors, lambda change: run(change=change)) if factors else None
        (print_json if as_json else print_suite)(swept or result.summary)
        if swept and not as_json:
            print_sweep(swept)
        if swept and plot:
            plot_sweep(swept, policy, plot)
        if report:
            write_suite_report(result, policy, report)
    elif data and not (suite or scene):
        from mobile_vla.data.runs import stored_split
        from mobile_vla.evaluation.offline import evaluate_offline
        from mobile_vla.evaluation.reports.offline import write_offline_report

        if rival or profile or kinds or look or sweep or language != "en":
            raise InputError(
                "--rival, --profile, --kinds, --language, --look and --sweep go with --suite, and not with --data."
            )
        refuse(
            "goes with --suite or --scene, and not with --data",
            episodes=episodes,
            sensors=sensors,
            absent=absent,
            camera_height=camera_height,
            camera_fov=camera_fov,
            tilt_error=tilt_error,
        )
        recordings, loaded = reading.open(data), load(policy)
        offline = evaluate_offline(
            Executed(loaded, snap, reuse_chunk),
            recordings,
            None if all_frames else stored_split(Path(policy), recordings.options),
        )
        (print_json if as_json else print_offline)(offline.summary)
        if report:
            write_offline_report(offline, loaded, policy, ", ".join(path.resolve().name for path in data), report)
    else:
        raise InputError(
            "Give either --suite or --scene, to drive in the simulator, or --data, to compare with recordings."
        )
