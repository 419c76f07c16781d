"""One training step of Kosmos-2 at its published size, with random weights. It needs 12 GB of memory.

python scripts/full_size_kosmos2.py OUT. The run in OUT/run can then be exported and timed.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import torch
import transformers

from mobile_vla.evaluation.speed.timing import peak_memory_mb
from mobile_vla.evaluation.speed.yardsticks import random_kosmos2
from mobile_vla.models.checkpoint import read_weights
from mobile_vla.models.compute import Compute
from mobile_vla.sim.recording import record_episode
from mobile_vla.sim.suites import Suite
from mobile_vla.training.presets import PRESETS, load_config
from mobile_vla.training.trainer import train

FRAMES = 6

out, suite = Path(sys.argv[1]), Suite.named("detour")
random_kosmos2().to(torch.bfloat16).save_pretrained(out / "backbone")
# Any tokenizer will do for random weights, if it splits a sentence into about as many tokens.
tokenizer = transformers.AutoTokenizer.from_pretrained(PRESETS["smolvlm"].model.encoder.backbone.name)
tokenizer.add_tokens(["<s>", "<image>", "</image>", "<grounding>"], special_tokens=True)
tokenizer.save_pretrained(out / "backbone")

whole = (record_episode(suite, suite.world("recording", 0, index), "diff", str(index)) for index in (0, 2))
unlabelled = {"timestamps": None, "lessons": (), "masks": None, "origin": None}
episodes = [replace(each, images=each.images[:FRAMES], actions=each.actions[:FRAMES], **unlabelled) for each in whole]
changes = [f"model.encoder.backbone.name={out / 'backbone'}", "actions.max_steps=1", "accumulate=1"]
started = time.perf_counter()
weights = read_weights(train(load_config("kosmos2-regression", changes), episodes, out / "run", Compute.choose()))
adapters = [bool(weight.any()) for name, weight in weights.items() if "lora_B" in name]
print(
    f"{sum(map(torch.numel, weights.values())):,} weights learn, and {sum(adapters)} of {len(adapters)} adapters have "
    f"moved from zero. The run took {time.perf_counter() - started:.0f} s and {peak_memory_mb():,.0f} MB."
)
