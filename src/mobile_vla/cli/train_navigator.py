"""`mobile-vla train-navigator`."""

import typer

from mobile_vla.cli.options import Changes, Device, Resume, RunOut


def train_navigator(out: RunOut, changes: Changes = None, resume: Resume = False, device: Device = "auto") -> None:
    """Train the navigator's perception of floor, depth and objects, on generated homes."""
    from mobile_vla.models.compute import Compute
    from mobile_vla.policies.navigator.config import NavigatorTraining
    from mobile_vla.training.navigator import trainer

    trainer.train_navigator(NavigatorTraining().changed(changes or []), out, Compute.choose(device).device, resume)
    typer.echo(f"The navigator is in {out}. The folder {out / 'work'} is no longer needed.")
