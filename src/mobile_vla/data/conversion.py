"""Importing recordings as our episodes, and exporting them for other tools."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError, InputError, choose
from mobile_vla.core.extras import require_extra
from mobile_vla.core.files import claim_folder, require_unused, staged
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress, say
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.formats.navila import write_navila
from mobile_vla.data.reading import Recordings
from mobile_vla.data.splits import DIGEST_NOTE, frames_digest


def _file_for(name: str, out: Path) -> Path:
    """A name may come from a cell of a CSV, so what could leave the folder or hide the file is spelled out."""
    parts = [
        re.sub(r'^\.|[%\\:*?"<>|\x00-\x1f]', lambda found: f"%{ord(found[0]):02X}", part) or "%"
        for part in name.split("/")
    ]
    return out.joinpath(*parts[:-1], f"{parts[-1]}.h5")


def _refuse_inside_source(recordings: Recordings, out: Path) -> None:
    for source in recordings.sources:
        if out.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{out} is inside {source}, and a source is never changed. Choose a folder outside it.")


def import_episodes(recordings: Recordings, out: Path) -> int:
    """Writes the episodes that `out` lacks, and returns how many that was."""
    _refuse_inside_source(recordings, out)
    plan = {"sources": [str(path.resolve()) for path in recordings.sources], **recordings.options.model_dump()}
    claim_folder(out / "import.json", json.dumps(plan, indent=1), "imported from other sources or with other options")

    def imported(name: str, source: Path) -> bool:
        file = _file_for(name, out)
        if file.exists() and source.stat().st_mtime > file.stat().st_mtime:
            say(f"{source} has changed since it was imported. Remove {file} to import it again.")
        return file.exists()

    def write(episode: Episode) -> None:
        notes = {**episode.notes, DIGEST_NOTE: frames_digest(episode)}
        write_episode(replace(episode, notes=notes), _file_for(episode.name, out))

    written = parallel_map(write, recordings.read(skip=imported))
    try:
        return sum(1 for _ in progress(written, "Importing", recordings.expected))
    finally:
        # With nothing imported, the next try may need other options.
        if not any(out.rglob("*.h5")):
            (out / "import.json").unlink()


def _write_plain(episodes: Iterable[Episode], out: Path) -> int:
    count = 0
    for episode in episodes:
        path, shape = _file_for(episode.name, out), episode.images[0].shape
        path.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(path, "w") as file:
            images = file.create_dataset(
                "images", (len(episode), *shape), np.uint8, chunks=(1, *shape), compression="gzip"
            )
            for index, image in enumerate(episode.images):
                if image.shape != shape:
                    raise DataError(
                        f"{episode.name}: frame {index} has another size than the first, and HDF5 needs one."
                    )
                images[index] = image
            optional = {"timestamps": episode.timestamps, "policy_driven": episode.policy_driven}
            file.update({key: values for key, values in optional.items() if values is not None})
            file.update(actions=episode.actions, language_instruction=episode.instruction)
            file.attrs.update(units=episode.units, period_s=episode.period_s)
        count += 1
    return count


def _write_lerobot(episodes: Iterable[Episode], out: Path) -> int:
    require_extra("lerobot", "Writing LeRobot datasets", "pyarrow", "av")
    from mobile_vla.data.lerobot_export import write_lerobot

    return write_lerobot(episodes, out)


EXPORTS: dict[str, Callable[[Iterable[Episode], Path], int]] = {
    "lerobot": _write_lerobot,
    "hdf5": _write_plain,
    "navila": write_navila,
}


def export_episodes(recordings: Recordings, file_format: str, out: Path) -> int:
    """`out` appears only when it is whole."""
    write = choose("format", file_format, EXPORTS)
    _refuse_inside_source(recordings, out)
    require_unused(out)
    with staged(out.resolve()) as partial:
        return write(progress(recordings, "Exporting", recordings.expected), partial)
