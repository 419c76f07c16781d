"""A video as a folder of episodes, with a table of their instructions and a page on which to review them."""

import csv
import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from mobile_vla.core.episode import CONTINUES_NOTE, Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.files import staged
from mobile_vla.core.images import JpegFrames, encode_jpeg
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.plans import claim_folder
from mobile_vla.core.progress import progress
from mobile_vla.core.settings import Settings
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.instruction_tables import EDITS, LABELLER_NOTE
from mobile_vla.data.labelling import commands_along
from mobile_vla.data.reading import read_episodes
from mobile_vla.sim.hardware import CONTROL_PERIOD_S
from mobile_vla.video.footage import Footage
from mobile_vla.video.given_poses import CAMERA_AXES, JUMP, steps_from_tum
from mobile_vla.video.odometry import DARK, Lens, estimate_steps
from mobile_vla.video.outline import outline
from mobile_vla.video.review import write_review
from mobile_vla.video.routes import ASKEW, SHORT, STILL, Dropped, Route, cut_routes, path_of
from mobile_vla.video.scale import Scale

REVIEW = "review.html"
_REJECTED = "its file was deleted"
_USUAL_HEIGHT_M = 1.5
_USUAL_ADVICE = "Walk forward steadily, with the floor in view."
_ADVICE = {DARK: "Film in more light.", STILL: "Walk while you film.", JUMP: "They must be in metres."}


class VideoOptions(Settings):
    camera_height: float | None = Field(default=None, ge=0.05, le=5)
    walking_speed: float | None = Field(default=None, ge=0.05, le=5)
    poses: Path | None = None
    camera_axes: Literal["opencv", "opengl"] = "opencv"
    intrinsics: Path | None = None
    fov: float | None = Field(default=None, ge=20, le=140)
    fps: float | None = Field(default=None, ge=0.5, le=1000)
    sideways: bool = False
    instruction: str | None = None
    captioner: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    writer: str = "HuggingFaceTB/SmolLM2-360M-Instruct"

    @model_validator(mode="after")
    def _have_one_source_each(self) -> "VideoOptions":
        if sum(each is not None for each in (self.camera_height, self.walking_speed, self.poses)) > 1:
            raise ValueError("Give one source of scale: --camera-height, --walking-speed, or --poses in metres.")
        if self.intrinsics and self.fov:
            raise ValueError("Give --intrinsics or --fov, and not both.")
        return self

    @property
    def scale(self) -> Scale:
        if self.walking_speed:
            return Scale("walking speed", self.walking_speed)
        return Scale("camera height", self.camera_height or _USUAL_HEIGHT_M)

    @property
    def scale_source(self) -> str:
        assumed = "" if self.camera_height or self.walking_speed else ", assumed"
        return f"the poses in {self.poses.name}" if self.poses else f"{self.scale}{assumed}"


@dataclass(frozen=True)
class VideoResult:
    episodes: int
    tracked: float
    """The share of steps whose motion is known."""
    dropped_s: dict[str, float]
    """By reason."""
    scale: str
    arrivals: int
    """The episodes that end with a stop."""


def convert_video(source: Path, out: Path, options: VideoOptions, device: str = "auto") -> VideoResult:
    """Running it again continues an interrupted run. It never rewrites an episode, or the user's edits."""
    footage = Footage(source, options.fps)
    if options.walking_speed and not footage.timed:
        raise DataError(f"A walking speed needs the rate of the pictures in {source}. Give --fps.")
    if options.instruction is not None:
        clean_instruction(options.instruction)
    given = steps_from_tum(options.poses, footage, CAMERA_AXES[options.camera_axes]) if options.poses else None
    lens = Lens.of(footage, options.intrinsics, options.fov)
    scratch = _claim(footage, out, options)

    steps = given or estimate_steps(footage, lens, options.scale, scratch)
    found, dropped = cut_routes(steps, options.sideways)
    routes = {out / f"route_{number:04d}.h5": route for number, route in enumerate(found, 1)}
    lost = found and any(each.last > found[-1].frames[-1] and each.reason not in (STILL, SHORT) for each in dropped)
    arriving = found if options.instruction is None else [] if lost else found[-1:]
    # The table is written last. Once it is there, a route that is missing is one that the user removed.
    if routes and not (out / EDITS).exists():
        _write_missing(footage, routes, arriving, options, device)
        _write_table(list(routes), out / EDITS)
    kept = {path: route for path, route in routes.items() if path.exists()}
    dropped += [
        Dropped(each.frames[0], each.frames[-1], _REJECTED) for path, each in routes.items() if path not in kept
    ]
    tracked = sum(step.fault is None for step in steps) / len(steps)
    arrivals = sum(route in arriving for route in kept.values())
    result = VideoResult(len(kept), tracked, _seconds(footage, dropped), options.scale_source, arrivals)
    write_review(footage, path_of(steps), kept, dropped, result.scale, out / REVIEW)
    if not routes:
        reason = max(result.dropped_s, key=result.dropped_s.__getitem__)
        advice = "Check --camera-axes." if given and reason == ASKEW else _ADVICE.get(reason, _USUAL_ADVICE)
        raise DataError(f"{source} gives no route. Mostly: {reason}. {advice} {out / REVIEW} lists each stretch.")
    return result


def _claim(footage: Footage, out: Path, options: VideoOptions) -> Path:
    """Gives the folder for the poses. Until there is an episode, the settings may change from one try to the next."""
    files = filter(None, (options.poses, options.intrinsics))
    inputs = [next(footage.frames()).load().tobytes(), footage.times.tobytes(), *map(Path.read_bytes, files)]
    motion = options.model_dump(mode="json", exclude={"instruction", "captioner", "writer", "poses", "intrinsics"})
    digest = hashlib.sha256(b"".join([*inputs, json.dumps(motion).encode()])).hexdigest()[:16]
    settings = options.model_dump(mode="json", exclude={"poses", "intrinsics"})
    text, plan = json.dumps({"inputs": digest, **settings}, indent=1), out / "video.json"
    if plan.exists() and not any(out.glob("*.h5")) and not (out / EDITS).exists():
        plan.write_text(text, encoding="utf-8")
    claim_folder(plan, text, "made from other files, or with other settings")
    return out / ".poses" / digest


def _write_missing(
    footage: Footage, routes: dict[Path, Route], arriving: Sequence[Route], options: VideoOptions, device: str
) -> None:
    """Under an instruction for the whole walk, only its true end is among `arriving`, and ends with a stop."""
    missing = {path: route for path, route in routes.items() if not path.exists()}
    describe = cache(lambda: _describer(options, device))
    pictures = progress(_pictures_of(footage, list(missing.values())), "Writing routes", len(missing))
    for (path, route), images in zip(missing.items(), pictures, strict=True):
        (instruction, notes), arrives = describe()(images, route), route in arriving
        commands = commands_along(route.poses)[: None if arrives else -1]
        episode = Episode(
            name=path.stem,
            images=images,
            actions=route.twists(options.sideways, arrives).astype(np.float32),
            instruction=instruction,
            units="si",
            period_s=CONTROL_PERIOD_S,
            notes={
                **notes,
                **({} if arrives else {CONTINUES_NOTE: "the walk goes on"}),
                "video": footage.path.resolve().name,
                "video_times_s": json.dumps(footage.times[list(route.frames)].round(3).tolist()),
                "scale": options.scale_source,
                "commands": json.dumps([(frame, str(command)) for frame, command in commands]),
            },
        )
        write_episode(episode, path)


def _describer(options: VideoOptions, device: str) -> Callable[[JpegFrames, Route], tuple[str, dict[str, str]]]:
    if given := options.instruction:
        return lambda images, route: (clean_instruction(given), {LABELLER_NOTE: "given"})
    from mobile_vla.models.compute import Compute
    from mobile_vla.video.narrator import Narrator

    narrator = Narrator(options.captioner, options.writer, Compute.choose(device))

    def describe(images: JpegFrames, route: Route) -> tuple[str, dict[str, str]]:
        told = narrator.narrate(images, outline(route.poses))
        return told.instruction, {LABELLER_NOTE: told.source, "caption": told.caption}

    return describe


def _pictures_of(footage: Footage, routes: Sequence[Route]) -> Iterator[JpegFrames]:
    """In one pass over the footage, with one route in memory at a time."""
    frames, number, jpeg = footage.frames(), -math.inf, b""
    for route in routes:
        jpegs = []
        for wanted in route.frames:
            if wanted != number:
                number, jpeg = wanted, encode_jpeg(next(each for each in frames if each.number == wanted).load())
            jpegs.append(jpeg)
        yield JpegFrames(jpegs)


def _write_table(episodes: Sequence[Path], path: Path) -> None:
    with staged(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(["episode_path", "instruction"])
        for episode in episodes:
            text = next(read_episodes(episode)).instruction
            # A spreadsheet would run text that begins like a formula. Reading strips the space again.
            table.writerow([episode.name, text if text[0].isalnum() else f" {text}"])


def _seconds(footage: Footage, dropped: Sequence[Dropped]) -> dict[str, float]:
    seconds: Counter[str] = Counter()
    for each in dropped:
        seconds.update({each.reason: float(footage.times[each.last] - footage.times[each.first])})
    return dict(seconds.most_common())
