"""`mobile-vla train`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mobile_vla.cli.options import Changes, Device, Precision, Reading, Resume, RunOut, reads_recordings
from mobile_vla.core.errors import InputError

if TYPE_CHECKING:
    from mobile_vla.data.reading import Recordings
    from mobile_vla.training.config import TrainConfig


@reads_recordings
def train(
    reading: Reading,
    preset: Annotated[
        str,
        typer.Argument(
            metavar="PRESET|CONFIG",
            help="grounded, student, open-vocab, follow, smolvlm, navila, kosmos2-regression, kosmos2-classes, "
            "or a file.",
        ),
    ],
    out: RunOut,
    data: Annotated[list[Path] | None, typer.Option(help="Recordings in any supported format. Repeatable.")] = None,
    changes: Changes = None,
    resume: Resume = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Train a policy."""
    from mobile_vla.training.legacy_config import is_legacy_config, read_legacy_config
    from mobile_vla.training.presets import load_config

    if preset == "routes" and not Path(preset).is_file():
        raise InputError("`routes` learns from no recordings. Train it with `mobile-vla train-routes`.")
    if is_legacy_config(preset):
        legacy = read_legacy_config(Path(preset), changes or ())
        config, data, precision = (
            legacy.config,
            data or legacy.data,
            legacy.precision if precision == "auto" else precision,
        )
        typer.echo(f"Keys of {preset} that are not used: {', '.join(legacy.unused) or 'none'}.", err=True)
        if not data and legacy.data_pattern:
            raise InputError(f"No file matches {legacy.data_pattern}, the train_dataset of {preset}. Give --data.")
    else:
        config = load_config(preset, changes or ())
    if not data:
        raise InputError("There are no recordings to train on. Give --data.")
    run_training(config, reading.open(data), out, resume, device, precision)


def run_training(
    config: "TrainConfig", recordings: "Recordings", out: Path, resume: bool, device: str, precision: str
) -> None:
    from mobile_vla.models.compute import Compute
    from mobile_vla.training import trainer

    announced(lambda: trainer.train(config, recordings, out, Compute.choose(device, precision), resume), out)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Interrupted. To continue, run the same command with --resume.", err=True)
        raise


def announced(training: Callable[[], Path], out: Path) -> None:
    with resumable():
        best = training()
    typer.echo(f"Trained. Give {out} as the policy; its best checkpoint is {best}.")
