"""`read_episodes`: any supported recording, file or folder."""

from collections.abc import Iterator
from pathlib import Path

import h5py

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.data.episode_file import read_episode


def read_episodes(source: str | Path) -> Iterator[Episode]:
    """The episodes under `source`, in a fixed order, each with a name that is unique within it."""
    root = Path(source)
    if not root.exists():
        raise DataError(f"{root} does not exist.")
    for path in sorted(root.rglob("*.h5")) if root.is_dir() else [root]:
        with h5py.File(path) as file:
            yield read_episode(
                file, path.relative_to(root).with_suffix("").as_posix() if root.is_dir() else path.stem
            )
