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
    Snap,
    print_json,
    reads_recordings,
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
            help="Closed loop: objects, detour, routes, follow, awkward, novel or absent. POLICY may be expert."
        ),
    ] = None,
    data: Annotated[list[Path] | None, typer.Option(help="Offline, on these recordings. Repeatable.")] = None,
    robot: Annotated[str, typer.Option(help="omni, diff or go2.")] = "diff",
    episodes: Annotated[int, typer.Option(min=1)] = 200,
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
    if suite and not data:
        from mobile_vla.evaluation.closed_loop import evaluate_suite
        from mobile_vla.evaluation.reports.suite import write_suite_report
        from mobile_vla.evaluation.robustness import factors_named, plot_sweep, run_sweep
        from mobile_vla.sim.suites import Suite

        chosen, each_control = (
            Suite.named(suite, kinds, language, look),
            control_episodes or (episodes if controls else 0),
        )
        factors = factors_named(sweep, robot) if sweep else ()
        driver = None if policy == "expert" else Executed(load(policy), snap, reuse_chunk)
        run = partial(
            evaluate_suite, driver, chosen, robot, episodes, seed, profile=load_profile(profile) if profile else None
        )
        result = run(each_control, Executed(load(rival), snap, reuse_chunk) if rival else None)
        swept = run_sweep(result, factors, lambda change: run(change=change)) if factors else None
        (print_json if as_json else print_suite)(swept or result.summary)
        if swept and not as_json:
            print_sweep(swept)
        if swept and plot:
            plot_sweep(swept, policy, plot)
        if report:
            write_suite_report(result, policy, report)
    elif data and not suite:
        from mobile_vla.data.runs import stored_split
        from mobile_vla.evaluation.offline import evaluate_offline
        from mobile_vla.evaluation.reports.offline import write_offline_report

        if rival or profile or kinds or look or sweep or language != "en":
            raise InputError(
                "--rival, --profile, --kinds, --language, --look and --sweep go with --suite, and not with --data."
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
        raise InputError("Give either --suite, to drive in the simulator, or --data, to compare with recordings.")
