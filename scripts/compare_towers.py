"""The image towers that the grounded encoder can use: time for a frame, and how well each learns the maps.

python scripts/compare_towers.py SIMULATED_EPISODES
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mobile_vla import load_policy
from mobile_vla.data.reading import Recordings
from mobile_vla.models.compute import Compute
from mobile_vla.training.presets import load_config
from mobile_vla.training.trainer import train

TOWERS = [
    "{name: microsoft/resnet-18, layers: 3, size: 224}",
    "{name: facebook/dinov2-small, layers: 4, size: 224}",
    "{name: google/siglip-base-patch16-224, layers: 2, size: 224}",
]
MAPS_ONLY = [
    "grounding={min_steps: 250, max_steps: 250}",
    "actions={min_steps: 1, max_steps: 1}",
    "corrections.rounds=0",
]

for tower in TOWERS:
    with tempfile.TemporaryDirectory() as run:
        config = load_config("grounded", [*MAPS_ONLY, "validation_share=0.25", f"model.encoder.image={tower}"])
        train(config, Recordings([Path(sys.argv[1])]), Path(run), Compute.choose())
        loss = EventAccumulator(f"{run}/curves").Reload().Scalars("grounding/validation")[-1].value
        network, times = load_policy(run).network, []
    with torch.inference_mode():
        for _ in range(50):
            started = time.perf_counter()
            network.see([np.zeros((224, 224, 3), np.uint8)])
            times.append(time.perf_counter() - started)
    print(f"{tower}: {1000 * statistics.median(times):.0f} ms a frame, held-out loss {loss:.2f}", flush=True)
