"""Our own episode file: one HDF5 file with JPEG frames. docs/formats.md describes it."""

import json
import re
from pathlib import Path

import h5py
import numpy as np

from mobile_vla.core.episode import Episode, Lesson, Masks, Origin, Traits
from mobile_vla.core.errors import DataError
from mobile_vla.core.files import require_new_file, staged
from mobile_vla.core.images import JpegFrames, encode_jpeg

FORMAT = "mobile-vla-episode"
VERSION = 1


def write_episode(episode: Episode, path: str | Path) -> None:
    """To a new file, under a temporary name at first, so that `path` never holds half an episode."""
    path, images = Path(path), episode.images
    require_new_file(path)
    with staged(path) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(
            format=FORMAT,
            format_version=VERSION,
            instruction=episode.instruction,
            units=episode.units,
            period_s=episode.period_s,
            notes=json.dumps(dict(episode.notes)),
        )
        frames = file.create_dataset("frames", (len(episode),), h5py.vlen_dtype(np.uint8))
        for index, jpeg in enumerate(images.jpegs if isinstance(images, JpegFrames) else map(encode_jpeg, images)):
            frames[index] = np.frombuffer(jpeg, np.uint8)
        file["actions"] = episode.actions.astype(np.float32)
        if episode.timestamps is not None:
            file["timestamps"] = episode.timestamps
        if episode.policy_driven is not None:
            file["policy_driven"] = episode.policy_driven
        if episode.origin:
            file.attrs["origin"] = episode.origin.model_dump_json()
        if episode.masks:
            masks = file.create_dataset("masks", data=episode.masks.ids, compression="gzip")
            masks.attrs["things"] = json.dumps([thing.model_dump() for thing in episode.masks.things])
        for index, lesson in enumerate(episode.lessons):
            _write_lesson(lesson, file.create_group(f"lessons/{index}"))


def _write_lesson(lesson: Lesson, group: h5py.Group) -> None:
    group.update(actions=lesson.actions, arrived=lesson.arrived, valid=lesson.valid)
    group.attrs["instruction"] = lesson.instruction
    if lesson.target:
        group.attrs["target"] = lesson.target.model_dump_json()
    if lesson.side:
        group.attrs["side"] = lesson.side


def is_episode_file(file: h5py.File) -> bool:
    return str(file.attrs.get("format")) == FORMAT


def read_episode(file: h5py.File, name: str) -> Episode:
    version = file.attrs["format_version"]
    if version > VERSION:
        raise DataError(
            f"{file.filename}: it has format version {version}, and this mobile-vla reads up to {VERSION}. "
            "Upgrade mobile-vla."
        )
    masks = None
    if "masks" in file:
        things = json.loads(file["masks"].attrs["things"])
        masks = Masks(file["masks"][:], tuple(map(Traits.model_validate, things)))
    return Episode(
        name=name,
        images=JpegFrames([frame.tobytes() for frame in file["frames"][:]]),
        actions=file["actions"][:],
        instruction=file.attrs["instruction"],
        units=file.attrs["units"],
        period_s=float(file.attrs["period_s"]),
        timestamps=file["timestamps"][:] if "timestamps" in file else None,
        policy_driven=file["policy_driven"][:] if "policy_driven" in file else None,
        lessons=tuple(_read_lesson(file[f"lessons/{index}"]) for index in range(len(file.get("lessons", ())))),
        masks=masks,
        origin=Origin.model_validate_json(file.attrs["origin"]) if "origin" in file.attrs else None,
        notes=json.loads(file.attrs["notes"]),
    )


def _read_lesson(group: h5py.Group) -> Lesson:
    return Lesson(
        instruction=group.attrs["instruction"],
        actions=group["actions"][:],
        arrived=group["arrived"][:],
        valid=group["valid"][:],
        target=Traits.model_validate_json(group.attrs["target"]) if "target" in group.attrs else None,
        side=group.attrs.get("side"),
    )


def file_for(name: str, out: Path) -> Path:
    """A name may come from a cell of a CSV, so what could leave the folder or hide the file is spelled out."""
    parts = [
        re.sub(r'^\.|[%\\:*?"<>|\x00-\x1f]', lambda found: f"%{ord(found[0]):02X}", part) or "%"
        for part in name.split("/")
    ]
    return out.joinpath(*parts[:-1], f"{parts[-1]}.h5")
