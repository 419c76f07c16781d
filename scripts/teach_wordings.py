"""Teaches a grounded policy Korean, and the wordings of `follow`, from sentences alone.

Only the layers that read learn. Each sentence is to be read as the policy already reads the same goal in English.

    python scripts/teach_wordings.py POLICY OUT
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import torch

from mobile_vla.core.episode import Traits
from mobile_vla.core.files import require_unused
from mobile_vla.core.progress import progress
from mobile_vla.loading import checkpoint_folder
from mobile_vla.models.checkpoint import load_checkpoint, read_manifest, save_checkpoint
from mobile_vla.models.compute import Compute
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.language import korean, phrasing
from mobile_vla.sim.suites import pairs_of

WORDINGS, STEPS = 24, 6000

source, out = checkpoint_folder(sys.argv[1]), Path(sys.argv[2])
require_unused(out)
policy, rng = load_checkpoint(source, Compute.choose("cpu")), np.random.default_rng(0)
encoder = policy.network.encoder
torch.manual_seed(0)

pairs = [Traits(colour=colour, kind=kind) for colour, kind in pairs_of(tuple(KINDS), held_out=False)]
halves = [*(Traits(colour=colour) for colour in COLOURS), *(Traits(kind=kind) for kind in KINDS)]
texts, answers = [], []
for named, side in progress([*product(pairs, (None, None, "left", "right")), *product(halves, [None])], "Reading"):
    known = [phrasing.phrase(phrasing.TRAINING, rng, named, side) for _ in range(WORDINGS)]
    new = [korean.phrase(korean.TRAINING, rng, named, side) for _ in range(WORDINGS)]
    for language in () if side else (phrasing, korean):
        new += [language.phrase(language.TRAINING, rng, named, None, following=True) for _ in range(WORDINGS // 6)]
    with torch.no_grad():
        texts.append(encoder.read(known + new))
        answers.append(encoder.reader(texts[-1][:WORDINGS]).mean(dim=0).expand(len(texts[-1]), -1))

text, answer = torch.cat(texts), torch.cat(answers)
policy.network.learn_only(["language"])
optimiser = torch.optim.AdamW(encoder.reader.parameters(), weight_decay=0.05)
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
for _ in progress(range(STEPS), "Learning"):
    batch = torch.randint(len(text), (128,))
    optimiser.zero_grad()
    torch.nn.functional.smooth_l1_loss(encoder.reader(text[batch]), answer[batch]).backward()
    optimiser.step()
    schedule.step()
spec = policy.spec.model_copy(update={"languages": ("en", "ko")})
save_checkpoint(policy.network, spec, read_manifest(source).standing, out)
