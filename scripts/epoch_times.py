"""How much the feature cache saves: an epoch of `grounded`'s actions on it, and one that encodes its frames afresh.

python scripts/epoch_times.py EPISODES
"""

import sys
import tempfile
import time
from pathlib import Path

import torch
from accelerate import Accelerator

from mobile_vla.data.reading import Recordings
from mobile_vla.models.compute import Compute
from mobile_vla.models.network import Network
from mobile_vla.training.action_samples import ActionSamples
from mobile_vla.training.action_space import fit_action_space
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.material import Material
from mobile_vla.training.objective import Objective
from mobile_vla.training.optimisation import Optimisation
from mobile_vla.training.phases import plan_phases
from mobile_vla.training.presets import load_config
from mobile_vla.training.sentences import Sentences


class Uncached:
    """Stands in for the cache, and encodes whatever a batch asks for."""

    def __init__(self, corpus, network):
        self.images = {r.entry.digest: each.images for r, each in zip(corpus.records, corpus.episodes(), strict=True)}
        self.network = network

    @torch.no_grad()
    def read(self, digest, start, stop):
        blocks = (self.images[digest][first : min(first + 4, stop)] for first in range(start, stop, 4))
        return torch.cat([self.network.encoder.survey(self.network.see(block)) for block in blocks])


config = load_config("grounded", ["actions={epochs: 1, min_steps: 1}"])
corpus, compute = Corpus(Recordings([Path(sys.argv[1])]), config), Compute.choose()
network = Network(config.model, fit_action_space(config.model.head, corpus.training_actions()), compute)
phase = next(each for each in plan_phases(config, corpus, network) if each.name == "actions")
sentences, seconds = Sentences(network.encoder), []
sentences.add(lesson for record in corpus.records for lesson in record.lessons)
with tempfile.TemporaryDirectory() as folder:
    material = Material(corpus, network, Path(folder), config)
    material.encode(phase)
    for store in (material.cache.store(phase.surveyed), Uncached(corpus, network)):
        samples = ActionSamples(corpus.training, store, sentences, network, config.clip_frames)
        accelerator, objective = Accelerator(cpu=compute.device.type == "cpu"), Objective(network, phase.surveyed)
        epoch, started = Optimisation(accelerator, objective, config, phase, 0, samples), time.perf_counter()
        list(epoch.run(0))
        seconds.append(time.perf_counter() - started)
cached_s, uncached_s = seconds
print(f"{samples.frames:,} frames: {cached_s:.2f} s cached, {uncached_s:.1f} s not: {uncached_s / cached_s:.0f} times.")
