"""`mobile-vla data`."""

import typer

from mobile_vla.cli.data import convert, from_video, inspect, record

app = typer.Typer(help="Record, convert and inspect episodes.", no_args_is_help=True, rich_markup_mode=None)
app.command()(record.record)
app.command("import")(convert.import_)
app.command()(convert.export)
app.command()(from_video.from_video)
app.command()(inspect.inspect)
