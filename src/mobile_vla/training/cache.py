"""Frozen features on disk, one file for each recording, so that memory does not grow with the data."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mobile_vla.core.errors import DataError
from mobile_vla.core.files import staged
from mobile_vla.core.images import Image
from mobile_vla.models.trainable import Imitator

_BATCH = 4


class ArrayStore:
    """Arrays whose rows share one shape, read a few rows at a time."""

    def __init__(self, folder: Path, dtype: torch.dtype, row_shape: tuple[int, ...]) -> None:
        self._folder, self._dtype, self._row_shape = folder, dtype, row_shape

    def __contains__(self, key: str) -> bool:
        return (self._folder / key).exists()

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def write(self, key: str, blocks: Iterable[Tensor]) -> None:
        with staged(self._folder / key) as partial, partial.open("wb") as file:
            for block in blocks:
                file.write(block.to(self._dtype).cpu().contiguous().numpy().data)

    def read(self, key: str, start: int, stop: int) -> Tensor:
        rows = torch.empty(stop - start, *self._row_shape, dtype=self._dtype)
        with (self._folder / key).open("rb", buffering=0) as file:
            file.seek(start * rows[0].nbytes)
            if file.readinto(rows.numpy().data) != rows.nbytes:
                raise DataError(f"{self._folder / key} is cut short. Remove it, and resume.")
        return rows


class FeatureCache:
    """`Encoder.see` of each frame, or `Encoder.survey` of that once the survey has stopped learning."""

    def __init__(self, folder: Path, network: Imitator) -> None:
        self._network = network
        with torch.no_grad():
            seen = network.see([np.zeros((1, 1, 3), np.uint8)])
            surveyed = network.encoder.survey(seen)
        self._seen = ArrayStore(folder / "seen", torch.float16, tuple(seen.shape[1:]))
        self._surveyed = ArrayStore(folder / "surveyed", torch.float16, tuple(surveyed.shape[1:]))

    def store(self, surveyed: bool) -> ArrayStore:
        return self._surveyed if surveyed else self._seen

    def add(self, digest: str, images: Sequence[Image], surveyed: bool) -> None:
        if digest not in self.store(surveyed):
            self.keep(digest, self._see(digest, images), surveyed)

    @torch.no_grad()
    def keep(self, digest: str, seen: Iterable[Tensor], surveyed: bool) -> None:
        self.store(surveyed).write(digest, map(self._network.encoder.survey, seen) if surveyed else seen)

    def _see(self, digest: str, images: Sequence[Image]) -> Iterator[Tensor]:
        for start in range(0, len(images), _BATCH):
            stop = min(start + _BATCH, len(images))
            if digest in self._seen:
                yield self._seen.read(digest, start, stop).to(self._network.compute.device)
            else:
                yield self._network.see(images[start:stop])
