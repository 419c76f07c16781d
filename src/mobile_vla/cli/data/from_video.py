"""`mobile-vla data from-video`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import AsJson, Device, print_json
from mobile_vla.core.extras import require_extra


def from_video(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="An MP4 or MOV file, or a folder of frames.")],
    out: Annotated[Path, typer.Option(help="A new folder, or one that this command made.")],
    camera_height: Annotated[float | None, typer.Option(help="Metres above the floor. By default 1.5.")] = None,
    walking_speed: Annotated[float | None, typer.Option(help="m/s. Gives the scale in place of the height.")] = None,
    poses: Annotated[Path | None, typer.Option(help="A TUM file in metres, in place of our own tracking.")] = None,
    camera_axes: Annotated[str, typer.Option(help="Of --poses: opencv, or opengl for ARKit and ARCore.")] = "opencv",
    intrinsics: Annotated[Path | None, typer.Option(help="A text file with the 3 x 3 camera matrix.")] = None,
    fov: Annotated[float | None, typer.Option(help="Degrees from the left edge to the right.")] = None,
    fps: Annotated[float | None, typer.Option(help="The rate of a folder's frames.")] = None,
    sideways: Annotated[bool, typer.Option("--sideways", help="Keep sideways motion, for an omni base.")] = False,
    instruction: Annotated[str | None, typer.Option(help="For every route, in place of the models' words.")] = None,
    captioner: Annotated[
        str | None, typer.Option(help="The model of the SmolVLM family that says what a route shows.")
    ] = None,
    writer: Annotated[str | None, typer.Option(help="The chat model that words the instruction.")] = None,
    as_json: AsJson = False,
    device: Device = "auto",
) -> None:
    """Turn a first-person video into episodes."""
    given = {name: value for name, value in locals().items() if value is not None}
    require_extra("video", "Reading video", "av", "cv2")
    from mobile_vla.video.pipeline import REVIEW, VideoOptions, convert_video

    options = VideoOptions.parse({name: given[name] for name in VideoOptions.model_fields if name in given}, "Options")
    result = convert_video(video, out, options, device)
    if as_json:
        print_json(result)
        return
    typer.echo(f"Routes: {result.episodes}. Tracked: {result.tracked:.0%} of the frames. Scale from: {result.scale}.")
    for reason, seconds in result.dropped_s.items():
        typer.echo(f"Dropped {seconds:.1f} s: {reason}.")
    if not result.arrivals:
        typer.echo(
            "No route ends with a stop, as the end of the walk was dropped. A policy cannot learn from these to arrive."
        )
    typer.echo(f"Check them in {out / REVIEW}, then train with --data {out}.")
