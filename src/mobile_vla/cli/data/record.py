"""`mobile-vla data record`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import Kinds, Language, Look


def record(
    suite: Annotated[str, typer.Option(help="objects, detour, routes, follow or awkward.")],
    episodes: Annotated[int, typer.Option(min=1, help="How many the folder should hold.")],
    out: Annotated[Path, typer.Option(help="A new folder, or one that this command left unfinished.")],
    robot: Annotated[str, typer.Option(help="omni or diff.")] = "diff",
    seed: Annotated[int, typer.Option(min=0, help="Chooses the training worlds.")] = 0,
    kinds: Kinds = None,
    language: Language = "en",
    look: Look = None,
) -> None:
    """Record the simulator's expert."""
    from mobile_vla.sim.recording import record_suite
    from mobile_vla.sim.suites import Suite

    written = record_suite(Suite.named(suite, kinds, language, look), episodes, out, robot=robot, seed=seed)
    typer.echo(f"{out} holds {episodes} episodes, {written} of them new.")
