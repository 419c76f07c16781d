"""Options that several commands share."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mobile_vla.core.errors import InputError, choose

if TYPE_CHECKING:
    from mobile_vla.data.reading import Recordings
    from mobile_vla.sim.suites import Worlds

PolicyName = Annotated[
    str, typer.Argument(metavar="POLICY", help="A shipped name such as default, a folder, or a URL.")
]
Sources = Annotated[list[Path], typer.Argument(metavar="SRC...", help="Recordings in any supported format.")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N. By default a GPU if there is one.")]
Precision = Annotated[str, typer.Option(help="fp32, bf16 or fp16. By default bf16 where the hardware has it.")]
Kinds = Annotated[str | None, typer.Option(help="Only these kinds of object, as in box,ball.")]
Language = Annotated[str, typer.Option(help="Of the suite's instructions: en or ko.")]
Look = Annotated[str | None, typer.Option(help="playroom: a look unlike any in training, in place of random ones.")]
ScenePath = Annotated[
    Path | None, typer.Option("--scene", help="Simulate this scene: a folder, or an MJCF, OBJ or glTF file.")
]
Sensors = Annotated[
    str | None, typer.Option(help="What the simulated robot has: rgb (the default), or also a scan or depth.")
]
Snap = Annotated[bool, typer.Option("--snap", help="Round each axis to zero or to its limit.")]
ReuseChunk = Annotated[bool, typer.Option("--reuse-chunk", help="Drive each chunk to its end before the next.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
RunOut = Annotated[Path, typer.Option(help="A new folder for the run.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting, as in seed=1. Repeatable.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")]
Report = Annotated[Path | None, typer.Option(help="Write a self-contained HTML page to this new file.")]


def print_json(result: Any) -> None:
    typer.echo(json.dumps(dataclasses.asdict(result), ensure_ascii=False))


def refuse(reason: str, **options: object) -> None:
    """Raises if any of these options was given. `reason` goes on from its name, as in "goes with --suite"."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} {reason}.")


def chosen_worlds(
    suite: str | None,
    scenes: Sequence[Path],
    kinds: str | None = None,
    language: str = "en",
    look: str | None = None,
    absent: bool = False,
) -> "Worlds":
    """From --suite or --scene, and the options that go with them. With neither, it is the suite objects."""
    from mobile_vla.sim.scenes.suite import HOMES, SceneSuite
    from mobile_vla.sim.suites import SUITES, Suite

    if suite and scenes:
        raise InputError("--suite and --scene each choose where to drive. Leave one of them out.")
    if suite:
        choose("suite", suite, dict.fromkeys([*SUITES, HOMES]))
    if scenes or suite == HOMES:
        other_language = None if language == "en" else language
        refuse("goes with the suites of simple shapes only", kinds=kinds, look=look, language=other_language)
        return SceneSuite.of(scenes, absent)
    refuse("goes with --suite homes or --scene. Among simple shapes, use --suite absent", absent=absent)
    return Suite.named(suite or "objects", kinds, language, look)


@dataclasses.dataclass(frozen=True)
class Reading:
    """The options of every command that reads recordings."""

    instruction: Annotated[str | None, typer.Option(help="The instruction of every episode.")] = None
    instruction_for: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN=TEXT", help="The instruction of the files that match. Repeatable."),
    ] = None
    colour_order: Annotated[str | None, typer.Option(help="rgb or bgr: how the frames are really stored.")] = None
    units: Annotated[str | None, typer.Option(help="si or joystick.")] = None
    yaw_sign: Annotated[int, typer.Option(help="-1 if positive yaw turned the robot right.")] = 1
    fps: Annotated[float | None, typer.Option(help="The rate at which the frames were recorded.")] = None
    every: Annotated[int, typer.Option(help="Keep one frame in so many.")] = 1
    action_delay: Annotated[int, typer.Option(help="Pair frame t with the action recorded at t plus this.")] = 0
    camera: Annotated[str | None, typer.Option(help="The image topic or feature, where there are several.")] = None
    twist_topic: Annotated[str | None, typer.Option(help="The command topic, where there are several.")] = None
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="A column's name, as in angular_z=steer. Repeatable."),
    ] = None

    def open(self, sources: list[Path], instructed: bool = True) -> "Recordings":
        from mobile_vla.data.options import ReadOptions
        from mobile_vla.data.reading import Recordings

        values = dataclasses.asdict(self)
        values["instruction_for"] = _pairs("--instruction-for", self.instruction_for)
        values["columns"] = _pairs("--column", values.pop("column"))
        return Recordings(sources, ReadOptions.parse(values, "Reading options"), instructed)


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{option} {text}: write it with an equals sign between its two parts.")
    return dict(text.split("=", 1) for text in texts or ())


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the fields of `Reading` as options, and passes them to it as `reading`."""
    shared = inspect.signature(Reading).parameters

    @functools.wraps(command)
    def run(**values: Any) -> None:
        reading = Reading(**{name: values.pop(name) for name in shared})
        command(reading=reading, **values)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in (*own, *shared.values())}
    return run
