"""Copies the simulator's episodes as a person would have recorded them: pictures, actions and one sentence each.

python scripts/without_masks.py EPISODES OUT
"""

import sys
from dataclasses import replace
from pathlib import Path

from mobile_vla import read_episodes
from mobile_vla.core.files import require_unused
from mobile_vla.data.episode_file import write_episode

out = Path(sys.argv[2])
require_unused(out)
for episode in read_episodes(sys.argv[1]):
    write_episode(replace(episode, masks=None, lessons=(), origin=None), out / f"{Path(episode.name).stem}.h5")
