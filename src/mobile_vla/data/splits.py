"""Training, validation and test sets that share nothing."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.images import JpegFrames
from mobile_vla.core.settings import Settings

DIGEST_NOTE = "frames_digest"
_LONG_FRAMES = 200
GAP_S = 1.0
"""Left out between two parts of one recording, because neighbouring frames are nearly equal."""


def frames_digest(episode: Episode) -> str:
    """Identifies a recording by its pictures, whatever its file is called. Imports and exports keep their source's."""
    if DIGEST_NOTE in episode.notes:
        return episode.notes[DIGEST_NOTE]
    digest = hashlib.sha256()
    images = episode.images
    for frame in images.jpegs if isinstance(images, JpegFrames) else (image.tobytes() for image in images):
        digest.update(frame)
    return digest.hexdigest()[:24]


@dataclass(frozen=True)
class Entry:
    """What splitting needs to know of an episode. Episodes of one `group` stay together."""

    name: str
    digest: str
    frames: int
    period_s: float
    group: str

    @staticmethod
    def of(episode: Episode) -> "Entry":
        digest = frames_digest(episode)
        group = f"{episode.origin.suite}/{episode.origin.world}" if episode.origin else digest
        return Entry(episode.name, digest, len(episode), episode.period_s, group)


class Span(Settings):
    """Frames `start` to `stop - 1` of an episode."""

    episode: str
    digest: str
    start: int
    stop: int


class Split(Settings):
    training: tuple[Span, ...]
    validation: tuple[Span, ...]
    """Chooses the best checkpoint."""
    test: tuple[Span, ...] = ()
    """Has no part in training at all."""


def split_episodes(entries: Sequence[Entry], validation: float, test: float, seed: int) -> Split:
    """Holds out those shares of the groups. Where a few long recordings make that lopsided, it holds out their ends."""
    groups = sorted({entry.group for entry in entries})
    if len(groups) < (3 if test else 2):
        return _split_in_time(entries, [], validation, test)
    order = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    tested = min(math.ceil(test * len(groups)), len(groups) - 2)
    held = min(tested + math.ceil(validation * len(groups)), len(groups) - 1)

    def spans(chosen: set[str]) -> tuple[Span, ...]:
        return tuple(_span(entry, 0, entry.frames) for entry in entries if entry.group in chosen)

    split = Split(
        training=spans({*order[held:]}), validation=spans({*order[tested:held]}), test=spans({*order[:tested]})
    )
    held_out = 1 - sum(span.stop for span in split.training) / sum(entry.frames for entry in entries)
    long = [entry for entry in entries if entry.frames >= _LONG_FRAMES]
    if long and held_out > 2 * (validation + test) + 0.1:
        return _split_in_time(long, [entry for entry in entries if entry.frames < _LONG_FRAMES], validation, test)
    return split


def _split_in_time(cut: Sequence[Entry], whole: Sequence[Entry], validation: float, test: float) -> Split:
    training, validating, testing = zip(*(_cut(entry, validation, test) for entry in cut), strict=True)
    training += tuple(_span(entry, 0, entry.frames) for entry in whole)
    return Split(training=training, validation=validating, test=testing if test else ())


def _span(entry: Entry, start: int, stop: int) -> Span:
    return Span(episode=entry.name, digest=entry.digest, start=start, stop=stop)


def _cut(entry: Entry, validation: float, test: float) -> tuple[Span, Span, Span]:
    gap = math.ceil(GAP_S / entry.period_s)
    test_start = entry.frames - math.ceil(test * entry.frames)
    validation_stop = test_start - gap if test else test_start
    validation_start = validation_stop - math.ceil(validation * entry.frames)
    if validation_start - gap < 1:
        raise DataError(
            f"{entry.name}: {entry.frames} frames are too few to train on and to validate with. "
            "Record a longer episode, or several different ones."
        )
    return (
        _span(entry, 0, validation_start - gap),
        _span(entry, validation_start, validation_stop),
        _span(entry, test_start, entry.frames),
    )
