"""GNM, ViNT and NoMaD trajectories: numbered pictures and pickled poses. Actions are worked out from the poses."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.motion import Pose
from mobile_vla.data.formats.base import Format, Stored, check_length, image_files, refuse_placeholder, single
from mobile_vla.data.options import ReadOptions

_POSES = "traj_data.pkl"
_FPS = 4.0
_MOST_RADIANS = 50
# What a pickle of arrays names. The functions are found through NumPy itself, whose modules have moved over time.
_ARRAY_BUILDERS = {
    "ndarray": np.ndarray,
    "dtype": np.dtype,
    "_reconstruct": np.zeros(0).__reduce__()[0],
    "_frombuffer": np.zeros(1).__reduce_ex__(5)[0],
    "scalar": np.float64(0).__reduce__()[0],
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _ARRAY_BUILDERS:
            return _ARRAY_BUILDERS[name]
        if (module, name) == ("_codecs", "encode"):
            return str.encode
        raise DataError(f"{_POSES} would run {module}.{name}, and only arrays are read. Save it again with only those.")


def _read(folder: Path, name: str, options: ReadOptions) -> Stored:
    refuse_placeholder(folder / _POSES)
    try:
        with (folder / _POSES).open("rb") as file:
            stored = _ArraysOnly(file, encoding="latin1").load()
    except pickle.UnpicklingError as error:
        raise DataError(f"{_POSES} is cut short or damaged ({error}). Copy it again.") from error
    positions, yaws = np.array(stored["position"], float)[:, :2], np.hstack(list(stored["yaw"])).astype(float)
    pictures = sum(path.stem.isdigit() for path in folder.glob("*.jpg"))
    check_length(len(positions))
    if not pictures == len(positions) == len(yaws):
        raise DataError(f"it has {pictures} pictures, {len(positions)} positions and {len(yaws)} yaws.")
    if np.abs(yaws).max(initial=0) > _MOST_RADIANS:
        raise DataError(f"its yaw reaches {np.abs(yaws).max():.0f}, so it must be in degrees. Convert it to radians.")
    poses, period_s = [Pose(x, y, yaw) for (x, y), yaw in zip(positions, yaws, strict=True)], 1 / (options.fps or _FPS)
    # Nothing says what the robot did after its last pose, so the last picture has no action and is left out.
    actions = np.array([poses[t].twist_to(poses[t + 1], period_s) for t in range(len(poses) - 1)], np.float32)
    images = image_files([folder / f"{index}.jpg" for index in range(len(actions))])
    return Stored(Episode(name=name, images=images, actions=actions, instruction="", units="si", period_s=period_s))


FORMAT = Format("GNM and ViNT trajectories", lambda path: (path / _POSES).is_file(), single(_read))
