"""What the audit keeps of an episode: a few kilobytes, and no frames."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import CONTINUES_NOTE, Episode
from mobile_vla.core.images import Image, squash
from mobile_vla.core.motion import Units


@dataclass(frozen=True, eq=False)
class Summary:
    name: str
    instruction: str
    units: Units
    period_s: float
    actions: NDArray[np.float32]
    intervals_s: NDArray[np.float64]
    """Between frames, where there are timestamps."""
    policy_steps: int
    simulated: bool
    continues: bool
    digest: str
    first_picture: Image
    longest_stall: int
    """The most identical frames in a row while the robot was told to move."""


def summarise(episode: Episode) -> Summary:
    whole, previous, stall, longest = hashlib.sha256(), b"", 1, 1
    for index, image in enumerate(episode.images):
        digest = hashlib.sha256(np.ascontiguousarray(image).data).digest()
        stall = stall + 1 if digest == previous and episode.actions[index - 1].any() else 1
        previous, longest = digest, max(longest, stall)
        whole.update(digest)
    return Summary(
        name=episode.name,
        instruction=episode.instruction,
        units=episode.units,
        period_s=episode.period_s,
        actions=episode.actions,
        intervals_s=np.diff([] if episode.timestamps is None else episode.timestamps),
        policy_steps=0 if episode.policy_driven is None else int(episode.policy_driven.sum()),
        simulated=episode.origin is not None,
        continues=CONTINUES_NOTE in episode.notes,
        digest=whole.hexdigest(),
        first_picture=squash(episode.images[0], (12, 16)),
        longest_stall=longest,
    )
