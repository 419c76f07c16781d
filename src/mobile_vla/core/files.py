"""Writing results so that an interruption leaves the old state or the new, and nothing is overwritten unasked."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from mobile_vla.core.errors import InputError


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a hidden name at which to write a file or a new folder, and renames it to `path` when it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    _remove(partial)
    try:
        yield partial
        partial.replace(path)
    finally:
        _remove(partial)


def require_unused(path: Path, way_out: str = "Choose another place, or remove it.") -> None:
    """Refuses a path that holds anything. An empty folder will do."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already holds something. {way_out}")


def require_new_file(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or remove it.")


def next_unused(path: Path) -> Path:
    """`path`, or else the first of `name-2`, `name-3`, ... that does not exist."""
    if not path.exists():
        return path
    numbered = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in count(2))
    return next(candidate for candidate in numbered if not candidate.exists())
