"""`mobile-vla train-routes`."""

from mobile_vla.cli.options import Changes, Device, Precision, Resume, RunOut
from mobile_vla.cli.train import announced


def train_routes(
    out: RunOut, changes: Changes = None, resume: Resume = False, device: Device = "auto", precision: Precision = "auto"
) -> None:
    """Train a policy like `routes`, in the simulator."""
    from mobile_vla.models.compute import Compute
    from mobile_vla.training.routes.trainer import WayfinderRecipe, train_wayfinder

    recipe = WayfinderRecipe().changed(changes or ())
    announced(lambda: train_wayfinder(recipe, out, Compute.choose(device, precision), resume), out)
