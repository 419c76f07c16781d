"""LeRobot datasets, v2.1 and v3."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.extras import require_extra
from mobile_vla.core.images import JpegFrames, check_size, decode_image, encode_jpeg
from mobile_vla.core.motion import AXES, Units
from mobile_vla.data.formats.base import (
    Format,
    Item,
    Stored,
    check_length,
    json_lines,
    pick_one,
    refuse_placeholder,
    refuse_unread_turning,
)
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.splits import DIGEST_NOTE

SI_ROBOT, JOYSTICK_ROBOT = "mobile_vla_si", "mobile_vla_joystick"
"""The `robot_type` of our own exports, which is how they keep their units."""
_LEKIWI = ("x.vel", "y.vel", "theta.vel")


@dataclass(frozen=True)
class _Place:
    """Where one episode is."""

    index: int
    length: int
    tasks: list[str]
    data: Path
    video: Path | None
    video_start_s: float = 0.0
    digest: str | None = None
    """Our own exports keep that of their source."""


@dataclass(frozen=True)
class _Set:
    fps: float
    camera: str
    to_twist: NDArray[np.float64]
    """(action dimensions, 3)"""
    units: Units


def _items(root: Path, name: str, options: ReadOptions) -> Iterator[Item]:
    require_extra("lerobot", "Reading LeRobot datasets", "pyarrow", "av")
    info = json.loads((root / "meta/info.json").read_bytes())
    cameras = [key for key, feature in info["features"].items() if feature["dtype"] in ("video", "image")]
    if not cameras:
        raise DataError(f"it holds no camera, only {', '.join(info['features'])}.")
    camera = pick_one("camera", "--camera", cameras, options.camera)
    dataset = _Set(info["fps"], camera, *_action_layout(info, options))
    find_places = {"v2": _places_v2, "v3": _places_v3}.get(info["codebase_version"][:2])
    if find_places is None:
        raise DataError(f"it is LeRobot {info['codebase_version']}, and only v2 and v3 can be read.")
    places = list(find_places(root, info, camera))
    if not 0 < len(places) == info["total_episodes"]:
        raise DataError(f"it counts {info['total_episodes']} episodes, and lists {len(places)}. Copy it again.")
    for place in places:
        episode_name = f"{name}/episode_{place.index:06d}"
        yield Item(episode_name, partial(_episode, dataset, place, episode_name))


def _action_layout(info: dict[str, Any], options: ReadOptions) -> tuple[NDArray[np.float64], Units]:
    names = info["features"]["action"].get("names") or [str(n) for n in range(info["features"]["action"]["shape"][0])]
    names = next(iter(names.values())) if isinstance(names, dict) else names
    is_lekiwi = set(_LEKIWI) <= set(names)
    columns = {
        axis: name for axis, name in zip(AXES, _LEKIWI if is_lekiwi else AXES, strict=True) if name in names
    } | options.columns
    if not columns or not (columns.keys() <= set(AXES) and set(columns.values()) <= set(names)):
        raise DataError(
            f"its actions are {', '.join(names)}. Say which are {', '.join(AXES)}, as in --column linear_x={names[0]}."
        )
    if "angular_z" not in columns:
        refuse_unread_turning(names)
    to_twist = np.zeros((len(names), 3))
    for axis, column in columns.items():
        to_twist[names.index(column), AXES.index(axis)] = math.pi / 180 if column == "theta.vel" else 1
    return to_twist, "si" if is_lekiwi or info.get("robot_type") == SI_ROBOT else "joystick"


def _places_v2(root: Path, info: dict[str, Any], camera: str) -> Iterator[_Place]:
    for row in json_lines(root / "meta/episodes.jsonl"):
        keys = {"episode_index": row["episode_index"], "episode_chunk": row["episode_index"] // info["chunks_size"]}
        in_video = info["features"][camera]["dtype"] == "video"
        video = root / info["video_path"].format(video_key=camera, **keys) if in_video else None
        yield _Place(row["episode_index"], row["length"], row["tasks"], root / info["data_path"].format(**keys), video)


def _places_v3(root: Path, info: dict[str, Any], camera: str) -> Iterator[_Place]:
    import pyarrow.parquet

    def file_of(template: str, row: dict[str, Any], key: str) -> Path:
        numbers = {number: row[f"{key}/{number}"] for number in ("chunk_index", "file_index")}
        return root / info[template].format(video_key=camera, **numbers)

    for path in sorted(root.glob("meta/episodes/*/*.parquet")):
        refuse_placeholder(path)
        wanted = [column for column in pyarrow.parquet.read_schema(path).names if not column.startswith("stats/")]
        for row in pyarrow.parquet.read_table(path, columns=wanted).to_pylist():
            in_video = info["features"][camera]["dtype"] == "video"
            video = file_of("video_path", row, f"videos/{camera}") if in_video else None
            start_s = row.get(f"videos/{camera}/from_timestamp", 0.0)
            yield _Place(
                row["episode_index"],
                row["length"],
                row["tasks"],
                file_of("data_path", row, "data"),
                video,
                start_s,
                row.get(DIGEST_NOTE),
            )


def _episode(dataset: _Set, place: _Place, name: str) -> Stored:
    import pyarrow.parquet

    check_length(place.length)
    refuse_placeholder(place.data)
    table = pyarrow.parquet.read_table(place.data, filters=[("episode_index", "=", place.index)]).sort_by("frame_index")
    if not 0 < len(table) == place.length:
        raise DataError(f"its metadata says {place.length} frames, and {place.data} holds {len(table)}.")
    if len(set(place.tasks)) > 1:
        raise DataError(f"it has {len(place.tasks)} tasks, and an episode here has one instruction. Split it.")
    if place.video:
        jpegs = _video_frames(place.video, place, dataset.fps)
    else:
        jpegs = [encode_jpeg(decode_image(cell["bytes"].as_py())) for cell in table[dataset.camera]]
    used = dataset.to_twist.any(axis=1)
    episode = Episode(
        name=name,
        images=JpegFrames(jpegs),
        actions=(
            np.array(table["action"].to_pylist()).reshape(len(table), -1)[:, used] @ dataset.to_twist[used]
        ).astype(np.float32),
        instruction=next(iter(place.tasks), ""),
        units=dataset.units,
        period_s=1 / dataset.fps,
        policy_driven=np.array(table["policy_driven"].to_pylist(), bool)
        if "policy_driven" in table.column_names
        else None,
        notes={DIGEST_NOTE: place.digest} if place.digest else {},
    )
    return Stored(episode)


def _video_frames(path: Path, place: _Place, fps: float) -> list[bytes]:
    """Counts frames from the one nearest the episode's start, so that drift in the timestamps cannot add up."""
    import av

    refuse_placeholder(path)
    jpegs: list[bytes] = []
    try:
        with av.open(path) as container:
            stream, start_s = container.streams.video[0], place.video_start_s - 0.5 / fps
            check_size(stream.height, stream.width)
            container.seek(int(max(start_s, 0) * av.time_base))
            for frame in container.decode(stream):
                if frame.time >= start_s:
                    jpegs.append(encode_jpeg(frame.to_ndarray(format="rgb24").astype(np.uint8, copy=False)))
                if len(jpegs) == place.length:
                    return jpegs
    except av.FFmpegError as error:
        raise DataError(f"{path} is cut short or damaged ({error.strerror}). Copy it again.") from error
    raise DataError(f"{path} ends after {len(jpegs)} of the episode's {place.length} frames. Copy it again.")


FORMAT = Format("LeRobot v2.1 and v3 datasets", lambda path: (path / "meta/info.json").is_file(), _items)
