"""`load_policy`: picks the kind of policy, and imports only that."""

from pathlib import Path

from mobile_vla.core.errors import CheckpointError
from mobile_vla.core.policy import Policy

SHIPPED = Path(__file__).parent / "shipped"


def load_policy(source: str | Path, device: str = "auto", precision: str = "auto") -> Policy:
    """A shipped policy's name, a checkpoint folder, a training run's folder, or a server's http(s) URL."""
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        from mobile_vla.control.remote import RemotePolicy

        return RemotePolicy(source)
    shipped = {folder.name: folder for folder in SHIPPED.glob("*")}
    folder = shipped.get(source, Path(source)) if isinstance(source, str) else source
    if not folder.exists():
        raise CheckpointError(
            f"{source} is neither a folder nor a shipped policy ({', '.join(shipped)}). "
            "Give the folder that `mobile-vla train --out` wrote, or a URL that starts with http://."
        )
    from mobile_vla.models.checkpoint import load_checkpoint
    from mobile_vla.models.compute import Compute

    return load_checkpoint(folder, Compute.choose(device, precision))
