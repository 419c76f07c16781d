"""`mobile-vla try`."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mobile_vla.cli.options import AsJson, Device, PolicyName, Precision

if TYPE_CHECKING:
    import PIL.Image

_WEBCAM_FRAMES = 100
_PHOTO_SHOWN_S = 2.0


def try_policy(
    policy: PolicyName,
    instruction: Annotated[str, typer.Argument(metavar="INSTRUCTION", help='Such as "go to the sofa".')],
    source: Annotated[str, typer.Argument(metavar="PHOTO|FOLDER|VIDEO|CAMERA_NUMBER", help="What to show it.")],
    fov: Annotated[
        float | None, typer.Option(help="Degrees across the upright picture. By default from a photo's EXIF.")
    ] = None,
    height: Annotated[float | None, typer.Option(help="The camera's metres above the floor.")] = None,
    pitch: Annotated[float | None, typer.Option(help="Degrees that the camera looks down. By default level.")] = None,
    fps: Annotated[float | None, typer.Option(help="Take a folder's pictures as a film of this rate.")] = None,
    frames: Annotated[
        int | None, typer.Option(min=1, help=f"Stop after so many. By default all, or {_WEBCAM_FRAMES} of a camera.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new .png, .jpg, .mp4, .gif or .webp file. By default one in runs/try.")
    ] = None,
    as_json: AsJson = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Show what a policy sees and would do in a photo, a folder, a video or a webcam. Nothing moves."""
    from mobile_vla.core.files import next_unused
    from mobile_vla.core.instructions import clean_instruction
    from mobile_vla.core.progress import progress
    from mobile_vla.loading import load_policy
    from mobile_vla.video.preview.deciding import CameraOptions, decide_on
    from mobile_vla.video.preview.drawing import draw_preview
    from mobile_vla.video.preview.findings import Findings
    from mobile_vla.video.preview.saving import check_destination, default_suffix, save_pictures
    from mobile_vla.video.preview.sources import Source

    instruction, given = clean_instruction(instruction), Source.named(source, fps)
    single, live = given.kind == "photo" or frames == 1, given.kind == "webcam"
    name = f"camera-{source}" if live else Path(source).resolve().stem
    out = out or next_unused(Path("runs/try") / f"{name}{default_suffix(single)}")
    check_destination(out, single)
    loaded = load_policy(policy, device, precision)
    spec, found = loaded.spec, list[Findings]()

    def pictures() -> "Iterator[PIL.Image.Image]":
        """Ctrl-C ends them, so that the film so far is kept."""
        with contextlib.suppress(KeyboardInterrupt), contextlib.closing(given.shots(spec.control_period_s)) as shots:
            chosen = islice(shots, frames or (_WEBCAM_FRAMES if live else None))
            previews = decide_on(loaded, instruction, chosen, CameraOptions(fov, height, pitch))
            for preview in progress(previews, "Deciding") if as_json and not single else previews:
                found.append(Findings.of(preview))
                words = f"{found[-1].action(spec.units)} {found[-1].seen()}".strip()
                if not as_json:
                    typer.echo(f"{preview.shot.name}: {words}")
                yield draw_preview(preview, instruction, words)

    stills = given.kind in ("photo", "folder") and fps is None
    save_pictures(
        _watched(pictures()) if live else pictures(), out, _PHOTO_SHOWN_S if stills else spec.control_period_s
    )
    if not found:
        raise typer.Abort
    if as_json:
        result = {"instruction": instruction, "units": spec.units, "out": str(out), "frames": [*map(asdict, found)]}
        typer.echo(json.dumps(result, ensure_ascii=False))
    else:
        typer.echo(f"The {'picture' if single else 'film'} is in {out}.")


def _watched(pictures: "Iterator[PIL.Image.Image]") -> "Iterator[PIL.Image.Image]":
    """Shown in a window as they come, where there is a screen, until it is closed."""
    from mobile_vla.evaluation.reports.live_view import LiveView, has_screen

    view = LiveView() if has_screen() else None
    with contextlib.suppress(KeyboardInterrupt):
        for picture in pictures:
            yield picture
            if view:
                view.show(picture, 0.01)
                if view.closed:
                    return
