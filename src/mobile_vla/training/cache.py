"""Frozen features on disk, one file for each recording, so that memory does not grow with the data."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mobile_vla.core.episode import Episode
from mobile_vla.core.files import staged
from mobile_vla.core.images import squash
from mobile_vla.models.network import Network

_BATCH = 4


class ArrayStore:
    """Arrays whose rows share one shape, read a few rows at a time."""

    def __init__(self, folder: Path, dtype: type[np.generic], row_shape: tuple[int, ...]) -> None:
        self._folder, self._dtype, self._row_shape = folder, np.dtype(dtype), row_shape

    def __contains__(self, key: str) -> bool:
        return (self._folder / key).exists()

    def write(self, key: str, blocks: Iterator[NDArray[np.generic]]) -> None:
        with staged(self._folder / key) as partial, partial.open("wb") as file:
            for block in blocks:
                file.write(block.astype(self._dtype, copy=False).tobytes())

    def read(self, key: str, start: int, stop: int) -> Tensor:
        row = int(np.prod(self._row_shape))
        values = np.fromfile(self._folder / key, self._dtype, (stop - start) * row, offset=start * row * self._dtype.itemsize)
        return torch.from_numpy(values.reshape(stop - start, *self._row_shape))


class FeatureCache:
    """`Encoder.see` of each frame, and `Encoder.survey` of that once the survey has stopped learning."""

    def __init__(self, folder: Path, network: Network) -> None:
        self._encoder, self._device = network.encoder, network.compute.device
        size = self._encoder.image_size
        with torch.no_grad():
            seen = self._encoder.see(torch.zeros(1, size, size, 3, dtype=torch.uint8, device=self._device))
            surveyed = self._encoder.survey(seen)
        self.seen = ArrayStore(folder / "seen", np.float16, tuple(seen.shape[1:]))
        self.surveyed = ArrayStore(folder / "surveyed", np.float16, tuple(surveyed.shape[1:]))

    @torch.no_grad()
    def add(self, digest: str, episode: Episode, surveyed: bool) -> None:
        store = self.surveyed if surveyed else self.seen
        if digest not in store:
            blocks = map(self._encoder.survey, self._see(digest, episode)) if surveyed else self._see(digest, episode)
            store.write(digest, (block.half().cpu().numpy() for block in blocks))

    def _see(self, digest: str, episode: Episode) -> Iterator[Tensor]:
        size = (self._encoder.image_size,) * 2
        for start in range(0, len(episode), _BATCH):
            stop = min(start + _BATCH, len(episode))
            if digest in self.seen:
                yield self.seen.read(digest, start, stop).to(self._device)
            else:
                frames = np.stack([squash(image, size) for image in episode.images[start:stop]])
                yield self._encoder.see(torch.from_numpy(frames).to(self._device))
