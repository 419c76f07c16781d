"""`mobile-vla gait`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import AsJson, print_json
from mobile_vla.cli.tables import print_gait
from mobile_vla.cli.train import resumable
from mobile_vla.core.errors import choose
from mobile_vla.core.extras import require_extra
from mobile_vla.core.files import require_new_file

app = typer.Typer(help="Teach a quadruped to walk, and test it.", no_args_is_help=True, rich_markup_mode=None)

Model = Annotated[Path | None, typer.Option(help="Your own MJCF file of a Go2, in place of ours.")]


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="A new folder. It holds a usable gait from the first minute on.")],
    steps: Annotated[int, typer.Option(min=1, help="Control steps in all, with those of --start-from.")] = 20_000_000,
    seeing: Annotated[bool, typer.Option("--seeing", help="Give it the height map.")] = False,
    start_from: Annotated[Path | None, typer.Option(help="The folder of another run, such as a blind one.")] = None,
    robot: Annotated[str, typer.Option(help="Which kind of legged robot.")] = "go2",
    model: Model = None,
    robots: Annotated[int, typer.Option(min=4, max=65536, help="How many walk at once.")] = 384,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in --out, up to --steps. Repeat its other options.")
    ] = False,
) -> None:
    """Train a gait by PPO."""
    require_extra("gait", "Training a gait", "rsl_rl")
    from mobile_vla.locomotion.learning import GaitConfig, train_gait

    config = GaitConfig(robot=robot, model=model, seeing=seeing, start_from=start_from, robots=robots, seed=seed)
    with resumable():
        manifest = train_gait(config, steps, out, resume)
    test = shlex.join(["mobile-vla", "gait", "eval", str(out), *(["--model", str(model)] if model else [])])
    typer.echo(f"Trained for {manifest.steps:,} steps. Test it with: {test}")


@app.command("eval")
def evaluate(
    gait: Annotated[str, typer.Argument(metavar="GAIT", help="blind, seeing, or a folder from gait train.")] = "seeing",
    terrain: Annotated[
        list[str] | None, typer.Option(help="flat, rough, slopes or steps. Repeatable. By default all four.")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=2000, help="Runs of 20 seconds on each terrain.")] = 50,
    model: Model = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    video: Annotated[Path | None, typer.Option(help="Write a video to this new .webp or .gif file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure tracking, falls and collisions on each terrain."""
    from mobile_vla.locomotion.film import FORMATS, write_film
    from mobile_vla.locomotion.gait import Gait
    from mobile_vla.locomotion.terrain import TERRAINS
    from mobile_vla.locomotion.trials import evaluate_gait

    if video:
        choose("kind of video file", video.suffix.lower(), FORMATS)
        require_new_file(video)
    loaded, terrains = Gait(gait), terrain or list(TERRAINS)
    (print_json if as_json else print_gait)(evaluate_gait(loaded, terrains, runs, seed, model))
    if video:
        write_film(loaded, terrains, seed, model, video)
        typer.echo(f"The video is in {video}.", err=True)
