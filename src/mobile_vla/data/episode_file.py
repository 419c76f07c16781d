"""Our own episode file: one HDF5 file with JPEG frames. docs/formats.md describes it."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from mobile_vla.core.body import Body
from mobile_vla.core.camera import Camera
from mobile_vla.core.depth_images import PngDepths, encode_png, to_millimetres
from mobile_vla.core.episode import MOTION_COLUMNS, ODOMETRY_NOTE, Episode, Lesson, Masks, Origin, Traits
from mobile_vla.core.errors import DataError
from mobile_vla.core.files import require_new_file, staged
from mobile_vla.core.images import JpegFrames, encode_jpeg
from mobile_vla.core.sensors import checked_depth, checked_scan

FORMAT = "mobile-vla-episode"
VERSION = 1
_NO_SCAN = np.array([np.nan], np.float32)
"""Unlike an empty scan, which says that nothing is in range."""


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
        jpegs = images.jpegs if isinstance(images, JpegFrames) else map(encode_jpeg, images)
        _write_files(jpegs, len(episode), file, "frames")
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
        _write_context(episode, file)


def _write_files(contents: Iterable[bytes], count: int, file: h5py.File, key: str) -> None:
    dataset = file.create_dataset(key, (count,), h5py.vlen_dtype(np.uint8))
    for index, content in enumerate(contents):
        if content:
            dataset[index] = np.frombuffer(content, np.uint8)


def _write_context(episode: Episode, file: h5py.File) -> None:
    for column in MOTION_COLUMNS:
        if (rows := getattr(episode, column)) is not None:
            file[column] = np.asarray(rows, float)
    if episode.camera:
        file.attrs["camera"] = episode.camera.model_dump_json()
    if episode.camera_ahead_m:
        file.attrs["camera_ahead_m"] = episode.camera_ahead_m
    if episode.body:
        file.attrs["body"] = episode.body.model_dump_json()
    if episode.scans is not None:
        scans = file.create_dataset("scans", (len(episode),), h5py.vlen_dtype(np.float32))
        for index, scan in enumerate(episode.scans):
            if len(values := _NO_SCAN if scan is None else checked_scan(scan).ravel()):
                scans[index] = values
    if isinstance(episode.depth, PngDepths):
        _write_files(episode.depth.pngs, len(episode), file, "depth")
    elif episode.depth is not None:
        shape = episode.images[0].shape
        pngs = (
            b"" if each is None else encode_png(to_millimetres(checked_depth(each, shape))) for each in episode.depth
        )
        _write_files(pngs, len(episode), file, "depth")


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
    episode = Episode(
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
    return _with_context(episode, file)


def _with_context(episode: Episode, file: h5py.File) -> Episode:
    motion = {column: file[column][:] for column in MOTION_COLUMNS if column in file}
    scans = None
    if "scans" in file:
        scans = [None if len(each) == len(_NO_SCAN) else each.reshape(-1, 2) for each in file["scans"][:]]
    return replace(
        episode,
        odometry=motion["odometry"] if "odometry" in motion else _noted_odometry(episode),
        under_way=motion.get("under_way"),
        remaining=motion.get("remaining"),
        camera=Camera.model_validate_json(file.attrs["camera"]) if "camera" in file.attrs else None,
        camera_ahead_m=float(file.attrs.get("camera_ahead_m", 0.0)),
        body=Body.model_validate_json(file.attrs["body"]) if "body" in file.attrs else None,
        scans=scans,
        depth=PngDepths([each.tobytes() for each in file["depth"][:]]) if "depth" in file else None,
    )


def _noted_odometry(episode: Episode) -> np.ndarray | None:
    """Earlier run logs have their poses only in a note. A user's note of that name may hold anything."""
    try:
        poses = np.array(json.loads(episode.notes[ODOMETRY_NOTE]), float)
    except (KeyError, ValueError, TypeError):
        return None
    return poses if poses.shape == (len(episode), 3) else None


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
