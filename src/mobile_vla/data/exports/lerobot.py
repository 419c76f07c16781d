"""Episodes as a LeRobot v3 dataset, with a data file and a video for each."""

import json
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mobile_vla.core.episode import Episode
from mobile_vla.core.images import squash
from mobile_vla.core.motion import AXES
from mobile_vla.core.progress import say
from mobile_vla.data.formats.lerobot import JOYSTICK_ROBOT, SI_ROBOT
from mobile_vla.data.splits import DIGEST_NOTE, frames_digest
from mobile_vla.data.uniformity import check_same_rate, check_same_units

CAMERA = "observation.images.front"
_FILES_PER_CHUNK = 1000
_DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
_SCALARS = {"policy_driven": "bool", "timestamp": "float32"} | dict.fromkeys(
    ("frame_index", "episode_index", "index", "task_index"), "int64"
)
# LeRobot reads the tasks with pandas, and takes their text from the index.
_TASKS_AS_INDEX = {
    "index_columns": ["task"],
    "columns": [
        {
            "name": "task_index",
            "field_name": "task_index",
            "pandas_type": "int64",
            "numpy_type": "int64",
            "metadata": None,
        },
        {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None},
    ],
}


def write_lerobot(episodes: Iterable[Episode], root: Path) -> int:
    writer: _Writer | None = None
    for episode in episodes:
        writer = writer or _Writer(root, episode)
        writer.add(episode)
    return writer.finish() if writer else 0


def _new_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class _Writer:
    """A dataset has one picture size and one rate, which are those of its first episode."""

    def __init__(self, root: Path, first: Episode) -> None:
        self._root, self._first = root, first
        self._size: tuple[int, int] = first.images[0].shape[:2]
        self._fps = Fraction(1 / first.period_s).limit_denominator(10) or Fraction(1, 10)
        self._pixel_format = "yuv444p" if any(side % 2 for side in self._size) else "yuv420p"
        self._rows: list[dict[str, Any]] = []
        self._tasks: dict[str, int] = {}
        self._actions: list[NDArray[np.float32]] = []
        self._colour_moments = np.zeros((2, 3))
        self._frames = self._resized = 0

    def add(self, episode: Episode) -> None:
        check_same_units({episode.name: episode.units, self._first.name: self._first.units})
        check_same_rate(episode.name, episode.period_s, float(1 / self._fps))
        index, steps = len(self._rows), np.arange(len(episode))
        numbers = dict(zip(("chunk_index", "file_index"), divmod(index, _FILES_PER_CHUNK), strict=True))
        self._write_video(episode, _new_file(self._root / _VIDEO_PATH.format(video_key=CAMERA, **numbers)))
        scalars = {
            "policy_driven": False if episode.policy_driven is None else episode.policy_driven,
            "timestamp": steps / float(self._fps),
            "frame_index": steps,
            "episode_index": index,
            "index": self._frames + steps,
            "task_index": self._tasks.setdefault(episode.instruction, len(self._tasks)),
        }
        columns = {name: np.full(len(steps), values, _SCALARS[name]) for name, values in scalars.items()}
        actions = pa.FixedSizeListArray.from_arrays(episode.actions.astype(np.float32).ravel(), 3)
        pq.write_table(pa.table({"action": actions, **columns}), _new_file(self._root / _DATA_PATH.format(**numbers)))
        self._rows.append(
            {
                "episode_index": index,
                "tasks": [episode.instruction],
                "length": len(steps),
                DIGEST_NOTE: frames_digest(episode),
                "dataset_from_index": self._frames,
                "dataset_to_index": self._frames + len(steps),
                f"videos/{CAMERA}/from_timestamp": 0.0,
                f"videos/{CAMERA}/to_timestamp": float(len(steps) / self._fps),
                **{f"{place}/{key}": value for place in ("data", f"videos/{CAMERA}") for key, value in numbers.items()},
                **{f"meta/episodes/{key}": 0 for key in numbers},
            }
        )
        self._actions.append(episode.actions)
        self._frames += len(steps)

    def _write_video(self, episode: Episode, path: Path) -> None:
        self._resized += episode.images[0].shape[:2] != self._size
        with av.open(path, "w") as container:
            # A key frame every second one, as LeRobot does, because training reads frames at random.
            stream = container.add_stream("libx264", self._fps, {"crf": "14", "g": "2", "preset": "veryfast"})
            (stream.height, stream.width), stream.pix_fmt = self._size, self._pixel_format
            for image in episode.images:
                rgb = squash(image, self._size)
                sample = rgb[::4, ::4].reshape(-1, 3) / 255
                self._colour_moments += sample.mean(axis=0), (sample**2).mean(axis=0)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            container.mux(stream.encode())

    def finish(self) -> int:
        meta = self._root / "meta"
        pq.write_table(pa.Table.from_pylist(self._rows), _new_file(meta / "episodes/chunk-000/file-000.parquet"))
        tasks = {"task_index": list(self._tasks.values()), "task": list(self._tasks)}
        pq.write_table(pa.table(tasks, metadata={"pandas": json.dumps(_TASKS_AS_INDEX)}), meta / "tasks.parquet")
        (meta / "stats.json").write_text(json.dumps(self._statistics(), indent=2), encoding="utf-8")
        (meta / "info.json").write_text(json.dumps(self._info(), indent=2), encoding="utf-8")
        if self._resized:
            say(f"{self._resized} episodes were squashed to the first one's {self._size[1]}x{self._size[0]} pixels.")
        return len(self._rows)

    def _statistics(self) -> dict[str, Any]:
        actions = np.concatenate(self._actions).astype(float)
        mean, square = self._colour_moments[..., None, None] / self._frames
        features = {
            "action": {"min": actions.min(0), "max": actions.max(0), "mean": actions.mean(0), "std": actions.std(0)}
            | {f"q{share:02d}": np.percentile(actions, share, axis=0) for share in (1, 10, 50, 90, 99)},
            CAMERA: {"min": 0 * mean, "max": 0 * mean + 1, "mean": mean, "std": np.sqrt(np.abs(square - mean**2))},
        }
        return {
            name: {key: values.tolist() for key, values in statistics.items()} | {"count": [self._frames]}
            for name, statistics in features.items()
        }

    def _info(self) -> dict[str, Any]:
        fps, (height, width) = int(self._fps) if self._fps.denominator == 1 else float(self._fps), self._size
        video = {
            "height": height,
            "width": width,
            "codec": "h264",
            "pix_fmt": self._pixel_format,
            "fps": fps,
            "channels": 3,
        }
        return {
            "codebase_version": "v3.0",
            "robot_type": SI_ROBOT if self._first.units == "si" else JOYSTICK_ROBOT,
            "fps": fps,
            "total_episodes": len(self._rows),
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": _FILES_PER_CHUNK,
            "splits": {"train": f"0:{len(self._rows)}"},
            "data_path": _DATA_PATH,
            "video_path": _VIDEO_PATH,
            "features": {
                CAMERA: {
                    "dtype": "video",
                    "shape": [height, width, 3],
                    "names": ["height", "width", "channels"],
                    "info": {f"video.{key}": value for key, value in video.items()},
                },
                "action": {"dtype": "float32", "shape": [3], "names": list(AXES)},
                **{name: {"dtype": dtype, "shape": [1], "names": None} for name, dtype in _SCALARS.items()},
            },
        }
