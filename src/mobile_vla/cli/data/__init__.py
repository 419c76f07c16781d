"""`mobile-vla data`."""

import typer

from mobile_vla.cli.data import record

app = typer.Typer(help="Record, convert and inspect episodes.", no_args_is_help=True, rich_markup_mode=None)
app.command()(record.record)
