"""Episodes as plain HDF5 files, with their pixels as they are."""

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.data.episode_file import file_for
from mobile_vla.data.splits import DIGEST_NOTE, frames_digest


def write_plain(episodes: Iterable[Episode], out: Path) -> int:
    count = 0
    for episode in episodes:
        path, shape = file_for(episode.name, out), episode.images[0].shape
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
            file.attrs.update({DIGEST_NOTE: frames_digest(episode)}, units=episode.units, period_s=episode.period_s)
        count += 1
    return count
