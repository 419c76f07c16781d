"""The slow part of perception: a frozen image-text model, which compares segments with any name.

One pass over a whole frame serves all its segments. Each is pooled from its own patches, which names it better than a
crop does, since the patches have seen the room around it.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from mobile_vla.core.caching import cached, digest
from mobile_vla.core.images import Image, squash
from mobile_vla.core.parallel import core_count
from mobile_vla.core.progress import say
from mobile_vla.policies.navigator.config import RecogniserConfig
from mobile_vla.policies.navigator.perception.vocabulary import VOCABULARY
from mobile_vla.runtime.graphs import Graph

_PROMPT = "a photo of a {}."
_COVERED = 0.4
"""A patch belongs to a segment if it holds this share of what the segment's fullest patch does."""


class Recogniser:
    def __init__(self, config: RecogniserConfig, providers: list[Any]) -> None:
        self._config, self._converting = config, threading.Lock()
        # It leaves cores for the steps that go on beside it.
        self._graph = Graph(
            self._cached("images", ".onnx", self._convert), providers, threads=max(core_count() // 2, 1)
        )
        frame, masks = self._graph.session.get_inputs()
        self._side, self._grid = frame.shape[0], round(masks.shape[1] ** 0.5)
        self._thread = ThreadPoolExecutor(1, "recognition")
        self.vocabulary = self.embed_names([entry.name for entry in VOCABULARY])

    def embed_names(self, names: Sequence[str]) -> NDArray[np.float32]:
        """Unit vectors. They are kept on disk, so only a name that is new to this machine loads torch."""
        texts = [_PROMPT.format(name) for name in names]

        def embed(path: Path) -> None:
            from mobile_vla.policies.navigator.perception.pretrained import embed_texts

            np.save(path, embed_texts(self._config, texts))

        return np.load(self._cached(repr(texts), ".npy", embed))

    def embed_segments(self, rgb: Image, masks: Sequence[NDArray[np.bool_]]) -> NDArray[np.float32]:
        """A unit vector for each mask, which may have any resolution."""
        pictures = (PIL.Image.fromarray(mask.astype(np.float32)) for mask in masks)
        cover = np.array(
            [np.asarray(each.resize((self._grid,) * 2, PIL.Image.Resampling.BOX)).ravel() for each in pictures]
        )
        patches = cover >= _COVERED * cover.max(axis=1, keepdims=True)
        return self._graph(squash(rgb, (self._side,) * 2), patches.astype(np.float32))[0]

    def submit(
        self, rgb: Image, masks: Sequence[NDArray[np.bool_]], in_background: bool
    ) -> Future[NDArray[np.float32]]:
        if in_background:
            return self._thread.submit(self.embed_segments, rgb, masks)
        done: Future[NDArray[np.float32]] = Future()
        done.set_result(self.embed_segments(rgb, masks))
        return done

    def _cached(self, what: str, suffix: str, write: Callable[[Path], None]) -> Path:
        with self._converting:
            return cached(f"navigator/recogniser-{digest(self._config.model_dump_json() + what)}{suffix}", write)

    def _convert(self, path: Path) -> None:
        from mobile_vla.policies.navigator.perception.pretrained import write_image_encoder

        say(f"Preparing {self._config.name}. This is done once, and takes a minute or two.")
        write_image_encoder(self._config, path)
