"""`mobile-vla distil` and `mobile-vla prune`. Each trains a smaller policy, and holds it against the original."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mobile_vla.cli.options import Changes, Device, Precision, Reading, Resume, RunOut, reads_recordings
from mobile_vla.cli.tables import print_suite
from mobile_vla.cli.train import run_training
from mobile_vla.core.errors import InputError

if TYPE_CHECKING:
    from mobile_vla.data.reading import Recordings
    from mobile_vla.training.config import TrainConfig

Data = Annotated[list[Path], typer.Option(help="Recordings on which to ask the original. Repeatable.")]
Episodes = Annotated[int, typer.Option(min=1, help="For the closed-loop comparison, in each suite of the recordings.")]


@reads_recordings
def distil(
    reading: Reading,
    teacher: Annotated[str, typer.Argument(metavar="TEACHER", help="A name, a folder or a URL.")],
    data: Data,
    out: RunOut,
    student: Annotated[str, typer.Option(help="The student's preset, or a file of settings.")] = "student",
    changes: Changes = None,
    episodes: Episodes = 200,
    resume: Resume = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Teach a small policy to decide as another does."""
    from mobile_vla.training.presets import load_config

    config = load_config(student, changes or ())
    if config.teacher not in (None, teacher):
        raise InputError(f"The settings name {config.teacher} as the teacher, and the command {teacher}. Give one.")
    config = config.model_copy(update={"teacher": teacher})
    _train_and_compare(config, reading.open(data), out, episodes, resume, device, precision)


@reads_recordings
def prune(
    reading: Reading,
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A checkpoint, or a run's folder.")],
    data: Data,
    out: RunOut,
    decoder_layers: Annotated[int | None, typer.Option(min=1, help="How many of a VLM's to keep.")] = None,
    memory_layers: Annotated[int | None, typer.Option(min=1, help="How many of the LSTM's to keep.")] = None,
    changes: Changes = None,
    episodes: Episodes = 200,
    resume: Resume = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Remove a policy's last layers, and train the rest to make up for them."""
    from mobile_vla.loading import checkpoint_folder
    from mobile_vla.training.shrinking import pruning_config

    config = pruning_config(checkpoint_folder(policy), decoder_layers, memory_layers).changed(changes or ())
    _train_and_compare(config, reading.open(data), out, episodes, resume, device, precision)


def _train_and_compare(
    config: "TrainConfig", recordings: "Recordings", out: Path, episodes: int, resume: bool, device: str, precision: str
) -> None:
    from mobile_vla.evaluation.closed_loop import evaluate_suite
    from mobile_vla.loading import load_policy
    from mobile_vla.sim.suites import Suite
    from mobile_vla.training.corrections import kinds_of_world

    run_training(config, recordings, out, resume, device, precision)
    origins = kinds_of_world(each.origin for each in recordings if each.origin)
    if not origins:
        typer.echo(
            "It is NOT judged yet: the recordings are not the simulator's, so there is no suite to drive. "
            "Drive both policies, and compare them with `mobile-vla trials`."
        )
    for origin, _ in origins:
        assert config.teacher
        small, original = load_policy(out, device, precision), load_policy(config.teacher, device)
        typer.echo(f"\nThe policy is {out}, and its rival {config.teacher}.")
        print_suite(evaluate_suite(small, Suite.of(origin), origin.robot, episodes, rival=original).summary)
