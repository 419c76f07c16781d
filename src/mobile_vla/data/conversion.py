"""Importing recordings as our episodes, and exporting them for other tools."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.extras import require_extra
from mobile_vla.core.files import require_unused, staged
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.plans import claim_folder
from mobile_vla.core.progress import progress, say
from mobile_vla.data.episode_file import file_for, write_episode
from mobile_vla.data.exports.hdf5 import write_plain
from mobile_vla.data.exports.navila import write_navila
from mobile_vla.data.reading import Recordings
from mobile_vla.data.splits import DIGEST_NOTE, frames_digest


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
        file = file_for(name, out)
        if file.exists() and source.stat().st_mtime > file.stat().st_mtime:
            say(f"{source} has changed since it was imported. Remove {file} to import it again.")
        return file.exists()

    def write(episode: Episode) -> None:
        notes = {**episode.notes, DIGEST_NOTE: frames_digest(episode)}
        write_episode(replace(episode, notes=notes), file_for(episode.name, out))

    written = parallel_map(write, recordings.read(skip=imported))
    try:
        return sum(1 for _ in progress(written, "Importing", recordings.expected))
    finally:
        # With nothing imported, the next try may need other options.
        if not any(out.rglob("*.h5")):
            (out / "import.json").unlink()


def _write_lerobot(episodes: Iterable[Episode], out: Path) -> int:
    require_extra("lerobot", "Writing LeRobot datasets", "pyarrow", "av")
    from mobile_vla.data.exports.lerobot import write_lerobot

    return write_lerobot(episodes, out)


EXPORTS: dict[str, Callable[[Iterable[Episode], Path], int]] = {
    "lerobot": _write_lerobot,
    "hdf5": write_plain,
    "navila": write_navila,
}


def export_episodes(recordings: Recordings, file_format: str, out: Path) -> int:
    """`out` appears only when it is whole."""
    write = choose("format", file_format, EXPORTS)
    _refuse_inside_source(recordings, out)
    require_unused(out)
    with staged(out.resolve()) as partial:
        return write(progress(recordings, "Exporting", recordings.expected), partial)
