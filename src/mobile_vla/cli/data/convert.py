"""`mobile-vla data import` and `mobile-vla data export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mobile_vla.cli.options import Reading, Sources, reads_recordings

if TYPE_CHECKING:
    from mobile_vla.data.reading import Recordings


def _report(what: str, recordings: "Recordings") -> None:
    left_out = f" {len(recordings.problems)} left out, as listed above." if recordings.problems else ""
    typer.echo(f"{what}.{left_out}")


@reads_recordings
def import_(
    reading: Reading,
    sources: Sources,
    out: Annotated[Path, typer.Option(help="A new folder, or one that this command left unfinished.")],
) -> None:
    """Convert recordings to mobile-vla's own episodes."""
    from mobile_vla.data.conversion import import_episodes

    recordings = reading.open(sources)
    _report(f"Imported {import_episodes(recordings, out)} new episodes into {out}", recordings)


@reads_recordings
def export(
    reading: Reading,
    sources: Sources,
    file_format: Annotated[str, typer.Option("--format", help="lerobot, hdf5 or navila.")],
    out: Annotated[Path, typer.Option(help="A new folder.")],
) -> None:
    """Convert recordings to a LeRobot v3 dataset, plain HDF5, or NaVILA's annotations."""
    from mobile_vla.data.conversion import export_episodes

    recordings = reading.open(sources)
    _report(f"Exported {export_episodes(recordings, file_format, out)} episodes to {out}", recordings)
