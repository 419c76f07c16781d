"""The `mobile-vla` command: the table of commands, and the one place where errors become messages."""

import sys
from typing import Annotated

import typer

from mobile_vla.cli import (
    adapt,
    bench,
    data,
    demo,
    drive,
    evaluate,
    export,
    gait,
    serve,
    shrink,
    simulate,
    train,
    train_navigator,
    train_routes,
    trials,
    try_policy,
)
from mobile_vla.core.errors import MobileVLAError

app = typer.Typer(
    help="Turn a camera and a sentence into robot motion.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command("try")(try_policy.try_policy)
app.add_typer(data.app, name="data")
app.command()(train.train)
app.command()(adapt.adapt)
app.command()(train_navigator.train_navigator)
app.command()(train_routes.train_routes)
app.command("eval")(evaluate.evaluate)
app.command()(export.export)
app.command()(bench.bench)
app.command()(shrink.distil)
app.command()(shrink.prune)
app.command()(serve.serve)
app.command()(drive.drive)
app.command()(simulate.simulate)
app.add_typer(trials.app, name="trials")
app.add_typer(gait.app, name="gait")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("mobile-vla"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except MobileVLAError as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: this needs {error.name}, which a robot-side install lacks. Run it on another machine, "
            "or, to run a policy here, give an export or the URL of `mobile-vla serve`."
        )
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
