"""How much the feature cache saves: an epoch of `grounded`'s actions on it, and one that encodes its frames afresh.

python scripts/epoch_times.py EPISODES
"""

import sys
import tempfile
import time
from pathlib import Path

from accelerate import Accelerator

from mobile_vla.data.reading import Recordings
from mobile_vla.models.compute import Compute
from mobile_vla.models.network import Network
from mobile_vla.training.action_space import fit_action_space
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.material import Material
from mobile_vla.training.objective import Objective
from mobile_vla.training.optimisation import Optimisation
from mobile_vla.training.phases import plan_phases
from mobile_vla.training.presets import load_config


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


config = load_config("grounded", ["actions={epochs: 1, min_steps: 1}"])
corpus, compute = Corpus(Recordings([Path(sys.argv[1])]), config), Compute.choose()
network = Network(config.model, fit_action_space(config.model.head, corpus.training_actions()), compute)
phase = next(each for each in plan_phases(config, corpus, network) if each.name == "actions")
with tempfile.TemporaryDirectory() as cache:
    material = Material(corpus, network, Path(cache), config.clip_frames)
    encoding_s, (training, validation) = timed(lambda: material.encode(phase)), material.samples(phase)
    objective = Objective(network, phase.surveyed)
    epoch = Optimisation(Accelerator(cpu=compute.device.type == "cpu"), objective, config, phase, 0, training)
    cached_s = timed(lambda: list(epoch.run(0)))
# Without a cache an epoch would encode each training frame at least once, and take the same steps besides.
uncached_s = cached_s + encoding_s * training.frames / (training.frames + validation.frames)
ratio = uncached_s / cached_s
print(
    f"{training.frames:,} frames: {cached_s:.2f} s cached, {uncached_s:.1f} s with encoding, {ratio:.0f} times as long."
)
