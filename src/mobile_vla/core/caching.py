"""Files that take long to derive and can always be derived again. They are kept beside the pretrained models."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path


def digest(identity: str) -> str:
    """A file name for whatever a file was derived from."""
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def cached(name: str, write: Callable[[Path], None]) -> Path:
    """The file or folder of that name, which `write` makes the first time. Several processes may ask at once."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    path = Path(HF_ASSETS_CACHE, "mobile-vla", name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(partial := Path(scratch, path.name))
            partial.replace(path)
    return path
