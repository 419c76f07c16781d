"""`mobile-vla train`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import Device, Precision, Reading, reads_recordings


@reads_recordings
def train(
    reading: Reading,
    preset: Annotated[
        str,
        typer.Argument(metavar="PRESET|CONFIG", help="A preset such as grounded, or a YAML or JSON file."),
    ],
    data: Annotated[list[Path], typer.Option(help="Recordings in any supported format. Repeatable.")],
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, as in model.window=8. Repeatable."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Train a policy."""
    from mobile_vla.training.presets import load_config

    config, recordings = load_config(preset, changes or ()), reading.open(data)

    from mobile_vla.models.compute import Compute
    from mobile_vla.training import trainer

    try:
        best = trainer.train(config, recordings, out, Compute.choose(device, precision), resume)
    except KeyboardInterrupt:
        typer.echo("Interrupted. To continue, run the same command with --resume.", err=True)
        raise
    typer.echo(f"Trained. Give {out} as the policy; its best checkpoint is {best}.")
