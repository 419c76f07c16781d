"""`mobile-vla bench`."""

from typing import Annotated

import typer

from mobile_vla.cli.options import AsJson, Device, Precision, print_json
from mobile_vla.cli.tables import print_benchmark


def bench(
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help="Shipped names, checkpoints or exports.")],
    steps: Annotated[int, typer.Option(min=1, max=10**6, help="Of one session, after 20 to warm up.")] = 200,
    baseline: Annotated[bool, typer.Option(help="Time stock Kosmos-2 too: a minute, and 9 GB.")] = True,
    as_json: AsJson = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Time a step, from a 640x480 frame to a decision, beside stock Kosmos-2."""
    from mobile_vla.evaluation.speed.benchmark import benchmark

    (print_json if as_json else print_benchmark)(benchmark(policies, steps, baseline, device, precision))
