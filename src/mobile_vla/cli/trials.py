"""`mobile-vla trials`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import AsJson, Report, print_json
from mobile_vla.cli.tables import print_trials
from mobile_vla.core.files import require_new_file

app = typer.Typer(help="Score runs on a real robot.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def mark(
    run: Annotated[Path, typer.Argument(help="An .h5 file that drive or the console logged.")],
    verdict: Annotated[
        str, typer.Argument(help="arrived, collision, wrong-object, wrong-side, stopped-short, out-of-time or fault.")
    ],
) -> None:
    """Say how a run really ended."""
    from mobile_vla.control.verdicts import write_verdict

    typer.echo(f"Marked {write_verdict(run, verdict)!r} as {verdict}.")


@app.command()
def score(
    folder: Annotated[Path, typer.Argument(help="Where the runs are.")], report: Report = None, as_json: AsJson = False
) -> None:
    """How often the marked runs arrived."""
    from mobile_vla.evaluation.trials import summarise_trials, write_trials_report

    if report:
        require_new_file(report)
    summary = summarise_trials(folder)
    (print_json if as_json else print_trials)(summary)
    if report:
        write_trials_report(folder, summary, report)
