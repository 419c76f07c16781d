"""`load_policy`: picks the kind of policy, and imports only that."""

from pathlib import Path

from mobile_vla.core.errors import CheckpointError, InputError
from mobile_vla.core.manifests import CHECKPOINT_MANIFEST, EXPORT_MANIFEST, NAVIGATOR_MANIFEST, RUN_CHECKPOINTS
from mobile_vla.core.policy import Policy
from mobile_vla.core.policy_class import is_policy_class, load_policy_class
from mobile_vla.core.progress import say

SHIPPED = Path(__file__).parent / "shipped"
_MARKS = (CHECKPOINT_MANIFEST, RUN_CHECKPOINTS, EXPORT_MANIFEST, NAVIGATOR_MANIFEST)
"""A folder with one of these is the user's own policy, even if a shipped one has its name."""


def load_policy(source: str | Path, device: str = "auto", precision: str = "auto") -> Policy:
    """`source` is a shipped policy's name; the folder of a checkpoint, a training run, an export or a navigator; a
    server's http(s) URL; or a class of your own, as `package.module:Name`.
    """
    if _is_url(source):
        from mobile_vla.control.remote import RemotePolicy

        return RemotePolicy(str(source))
    if is_policy_class(source):
        return load_policy_class(str(source), device, precision)
    folder = _folder(source)
    if (folder / NAVIGATOR_MANIFEST).is_file():
        from mobile_vla.policies.navigator.policy import Navigator

        return Navigator.load(folder, device, precision)
    if is_export(folder):
        from mobile_vla.runtime.exported import ExportedPolicy

        if precision != "auto":
            raise InputError(f"{source} is an export, whose precision was fixed when it was made. Leave that out.")
        exported = ExportedPolicy(folder, device)
        say(f"{source} runs on {exported.device}.")
        return exported
    from mobile_vla.models.checkpoint import load_checkpoint
    from mobile_vla.models.compute import Compute

    trained = load_checkpoint(folder, Compute.choose(device, precision))
    trained.network.settle()
    return trained


def checkpoint_folder(source: str | Path) -> Path:
    """The checkpoint behind a policy's name, for work that needs its weights."""
    if _is_url(source) or is_export(source):
        raise CheckpointError(f"{source} is a server or an export. Give the checkpoint that it came from.")
    if is_policy_class(source) or (_folder(source) / NAVIGATOR_MANIFEST).is_file():
        kind = "a policy class" if is_policy_class(source) else "a navigator"
        raise CheckpointError(
            f"{source} is {kind}, and this needs the checkpoint of a learned policy, such as default. "
            "It can be given to try, eval, drive and serve."
        )
    from mobile_vla.models.checkpoint import find_checkpoint

    return find_checkpoint(_folder(source))


def is_export(source: str | Path) -> bool:
    return not (_is_url(source) or is_policy_class(source)) and (_folder(source) / EXPORT_MANIFEST).is_file()


def _is_url(source: str | Path) -> bool:
    return isinstance(source, str) and source.startswith(("http://", "https://"))


def _folder(source: str | Path) -> Path:
    shipped = {folder.name: folder for folder in SHIPPED.glob("*")}
    own = any((Path(source) / mark).exists() for mark in _MARKS)
    folder = shipped.get(source, Path(source)) if isinstance(source, str) and not own else Path(source)
    if not folder.exists():
        raise CheckpointError(
            f"{source} is neither a folder nor a shipped policy ({', '.join(sorted(shipped))}). "
            "Give a folder that `mobile-vla train` wrote, or, to run a policy, an export, an http:// URL "
            "or a class as package.module:Name."
        )
    if (folder / "see.onnx").exists() and not (folder / EXPORT_MANIFEST).exists():
        raise CheckpointError(f"The export in {folder} lacks its {EXPORT_MANIFEST}. Copy it again.")
    return folder
