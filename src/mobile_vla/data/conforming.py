"""From an episode as its format stores it to what the user says that it is."""

import re
import unicodedata
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.images import LazyFrames
from mobile_vla.data.formats.base import Stored
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.splits import DIGEST_NOTE


def conform(stored: Stored, options: ReadOptions) -> Episode:
    episode, images = stored.episode, stored.episode.images
    if options.colour_order == "bgr" or (options.colour_order is None and stored.bgr):
        episode = replace(episode, images=LazyFrames(len(images), lambda t: np.ascontiguousarray(images[t][..., ::-1])))
    episode = replace(
        episode,
        instruction=_instruction(episode, options),
        units=options.units or episode.units,
        period_s=1 / options.fps if options.fps else episode.period_s,
        actions=episode.actions * np.array([1, 1, options.yaw_sign], np.float32) + np.float32(0),
    )
    if options.every > 1 or options.action_delay:
        episode = _retimed(episode, options)
    if episode.images is not images:
        episode = replace(episode, notes={key: note for key, note in episode.notes.items() if key != DIGEST_NOTE})
    driving = ("instruction", "units", "period_s")
    relabelled = any(getattr(episode, key) != getattr(stored.episode, key) for key in driving) or options.yaw_sign < 0
    if stored.episode.lessons and (relabelled or options.action_delay):
        raise DataError("it holds the simulator's own labels, which these options would contradict. Leave them out.")
    return episode


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def name_matches(name: str, pattern: str) -> bool:
    """With or without its folders, and with or without the file's suffix, which names leave out."""
    bare = re.sub(r"\.(h5|hdf5|bag|mcap|db3|csv)$", "", _plain(pattern))
    return any(fnmatchcase(_plain(each), bare) for each in (name, name.rpartition("/")[2]))


def _instruction(episode: Episode, options: ReadOptions) -> str:
    matching = {
        pattern: text for pattern, text in options.instruction_for.items() if name_matches(episode.name, pattern)
    }
    if len(set(matching.values())) > 1:
        raise DataError(f"it matches the patterns {' and '.join(matching)}. Narrow them until only one does.")
    return _plain(next(iter(matching.values()), options.instruction or episode.instruction)).strip()


def _retimed(episode: Episode, options: ReadOptions) -> Episode:
    """Frames with no action to pair with are dropped. Thinning counts from the end, to keep a final stop.

    A frame that is kept gets the mean action until the next, or a turn between the two would be lost.
    """
    delay = options.action_delay
    frames = np.arange(max(-delay, 0), len(episode) - max(delay, 0))[:: -options.every][::-1]
    last = len(episode) - 1 + min(delay, 0)
    until_next = np.minimum(frames[:, None] + delay + np.arange(options.every), last)
    return replace(
        episode,
        images=LazyFrames(len(frames), lambda index: episode.images[int(frames[index])]),
        actions=episode.actions[until_next].mean(axis=1),
        period_s=episode.period_s * options.every,
        timestamps=None if episode.timestamps is None else episode.timestamps[frames],
        policy_driven=None if episode.policy_driven is None else episode.policy_driven[until_next].any(axis=1),
        lessons=(),
        masks=None,
        **episode.context_columns(frames.tolist()),
    )
