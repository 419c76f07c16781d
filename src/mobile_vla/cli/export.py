"""`mobile-vla export`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import Reading, reads_recordings
from mobile_vla.core.files import require_unused


@reads_recordings
def export(
    reading: Reading,
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A shipped name, a checkpoint or a run's folder.")],
    out: Annotated[Path, typer.Option(help="A new folder.")],
    int8: Annotated[bool, typer.Option("--int8", help="Quantise it, for speed on a CPU.")] = False,
    data: Annotated[
        list[Path] | None,
        typer.Option(help="Recordings to check it on. By default its run's held-out samples, or else the simulator."),
    ] = None,
    frames: Annotated[int, typer.Option(min=2, help="The most to use: half to fit INT8, and half to check.")] = 160,
) -> None:
    """Export a policy to ONNX, and check the result against it."""
    from mobile_vla.loading import checkpoint_folder

    require_unused(out)
    checkpoint = checkpoint_folder(policy)

    from mobile_vla.evaluation.probes import probes_for
    from mobile_vla.training.export import export_policy, require_exportable

    require_exportable(checkpoint)
    probes, source = probes_for(checkpoint, reading.open(data) if data else None, frames)
    agreement = export_policy(checkpoint, out, probes, int8)
    typer.echo(f"Checked against {policy} on {source}: {agreement}.")
    size_mb = sum(path.stat().st_size for path in out.iterdir()) / 1e6
    typer.echo(f"Give {out} ({size_mb:,.0f} MB) wherever a policy is asked for.")
