"""`mobile-vla adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from mobile_vla.cli.options import Changes, Device, Precision, Reading, Resume, RunOut, reads_recordings
from mobile_vla.cli.tables import print_offline
from mobile_vla.cli.train import run_training


@reads_recordings
def adapt(
    reading: Reading,
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A shipped name, a checkpoint or a run's folder.")],
    data: Annotated[list[Path], typer.Option(help="About ten episodes of your own. Repeatable.")],
    out: RunOut,
    changes: Changes = None,
    resume: Resume = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Fine-tune a policy on a handful of episodes, and compare it before and after on some that are held out."""
    from mobile_vla.data.runs import stored_split
    from mobile_vla.evaluation.offline import evaluate_offline
    from mobile_vla.loading import checkpoint_folder, load_policy
    from mobile_vla.training.adapting import adapting_config

    checkpoint, recordings = checkpoint_folder(policy), reading.open(data)
    config = adapting_config(checkpoint, masked=all(episode.masks for episode in recordings)).changed(changes or ())
    run_training(config, recordings, out, resume, device, precision)
    split = stored_split(out, recordings.options)
    before, after = (
        evaluate_offline(load_policy(each, device, precision), recordings, split).summary for each in (policy, out)
    )
    print_offline(after, before)
    typer.echo("Matching recordings is not arriving. Drive both, and compare them with `mobile-vla trials`.")
