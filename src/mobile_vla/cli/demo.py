"""`mobile-vla demo`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.tables import print_suite
from mobile_vla.core.errors import SetupError
from mobile_vla.core.files import next_unused, require_unused
from mobile_vla.core.progress import say

_INSTRUCTION = "go to the sofa"
_KINDS = "box,ball,cone"
_RECORDED, _EVALUATED, _EACH_CONTROL = 200, 40, 20
_CHANGES = (
    "model.encoder.image.size=160",
    "grounding.epochs=7",
    "actions.epochs=30",
    "corrections={rounds: 1, share: 0.4, schedule: {epochs: 20}}",
)


def demo(
    out: Annotated[Path | None, typer.Option(help="A new folder. By default runs/demo.")] = None,
) -> None:
    """Watch the navigator search a furnished home. Then record, train and evaluate a small policy."""
    out = out or next_unused(Path("runs/demo"))
    require_unused(out)

    _navigate(out / "navigator")

    from mobile_vla.data.reading import Recordings
    from mobile_vla.evaluation.closed_loop import evaluate_suite
    from mobile_vla.evaluation.reports.suite import write_suite_report
    from mobile_vla.loading import load_policy
    from mobile_vla.models.compute import Compute
    from mobile_vla.sim.kinds import KINDS
    from mobile_vla.sim.recording import record_suite
    from mobile_vla.sim.suites import Suite
    from mobile_vla.training.presets import load_config
    from mobile_vla.training.trainer import train

    suite, episodes, run, report = (
        Suite.named("objects", _KINDS),
        out / "episodes",
        out / "policy",
        out / "report.html",
    )
    say(f"To be quick, training uses only {len(suite.kinds)} of the {len(KINDS)} kinds of object: {_KINDS}.")
    say(f"2 of 4: recording {_RECORDED} demonstrations.")
    record_suite(suite, _RECORDED, episodes)
    say("3 of 4: training.")
    train(load_config("grounded", _CHANGES), Recordings([episodes]), run, Compute.choose())
    say(f"4 of 4: driving in {_EVALUATED} rooms that it has never seen.")
    result = evaluate_suite(load_policy(run), suite, episodes=_EVALUATED, control_episodes=_EACH_CONTROL)
    print_suite(result.summary)
    write_suite_report(result, "The demo's policy", report)
    typer.echo(f"\nOpen {report} to watch it. Then name an object yourself:")
    typer.echo(f'  {sys.argv[0]} drive {shlex.quote(str(run))} "go to the red ball" --robot diff --kinds {_KINDS}')


def _navigate(out: Path) -> None:
    from mobile_vla.cli.drive_simulated import drive_simulated, world_in
    from mobile_vla.control.profiles import load_profile
    from mobile_vla.control.safety import Limits
    from mobile_vla.loading import load_policy
    from mobile_vla.sim.scenes.suite import SceneSuite

    say("1 of 4: the navigator, with only a camera, in a furnished home that it has never seen.")
    try:
        world = world_in(SceneSuite(), _INSTRUCTION, 0)
    except SetupError as error:
        say(f"This part is left out. {error}")
        return
    drive_simulated(load_policy("navigator"), _INSTRUCTION, "diff", load_profile("diff"), Limits(), out, 0, None, world)
