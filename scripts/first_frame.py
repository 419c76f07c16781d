"""Whether a preset reads: it trains on recordings whose pictures are the same and whose instructions are opposite.

python scripts/first_frame.py PRESET. Like a real robot's, the recordings have no masks.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from mobile_vla import Episode, load_policy
from mobile_vla.core.parallel import parallel_map
from mobile_vla.models.compute import Compute
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.recording import record_episode
from mobile_vla.sim.suites import Suite
from mobile_vla.training.presets import load_config
from mobile_vla.training.trainer import train

SUITE = Suite.named("detour")
SCENES, FRAMES, NEW_SCENES = 20, 6, 100
SIDEWAYS = {"left": 1.15, "right": -1.15}
SENTENCE = "Navigate around the obstacle on the {} side and reach the cup"


def recordings():
    for scene in range(SCENES):
        images = record_episode(SUITE, SUITE.world("recording", 0, 2 * scene), "diff", "").images[:FRAMES]
        for side, y in SIDEWAYS.items():
            actions = np.float32([[1.15, y, 0]] * len(images))
            yield Episode(f"{side}{scene}", images, actions, SENTENCE.format(side), "joystick", 0.4)


def obeyed(policy, scene):
    """It must go at least half as far to that side as was shown."""
    world = SUITE.world("evaluation", 0, 2 * scene)
    rgb = Renderer(world).rgb(world.start)
    return sum(policy.start(SENTENCE.format(side)).step(rgb).twist.linear_y / y > 0.5 for side, y in SIDEWAYS.items())


with tempfile.TemporaryDirectory() as run:
    trained = load_policy(train(load_config(sys.argv[1]), list(recordings()), Path(run), Compute.choose()))
count = sum(parallel_map(lambda scene: obeyed(trained, scene), range(NEW_SCENES)))
print(f"Obeyed on the first frame: {count} of {2 * NEW_SCENES}, in {NEW_SCENES} unseen rooms asked both ways.")
