"""Trains variants of a policy on the same `detour` episodes, drives them all, and writes their table into the docs.

python scripts/ablate.py EPISODES SMOLVLM_RUN OUT. Run again, it continues.
"""

import json
import re
import sys
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from mobile_vla import load_policy
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress
from mobile_vla.data.reading import Recordings
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.evaluation.statistics import paired_interval, success_interval
from mobile_vla.models.compute import Compute
from mobile_vla.sim.suites import Suite
from mobile_vla.training.presets import load_config
from mobile_vla.training.trainer import train

PAGE = Path(__file__).parents[1] / "docs/results.md"
EPISODES, CONTROL_EPISODES = 100, 20
SUITE = Suite.named("detour")
VARIANTS = {
    "grounded": {
        "regression, window 12, chunk 6": [],
        "classes": ["model.head.kind=classes"],
        "window 8": ["model.window=8"],
        "window 1": ["model.window=1"],
        "chunk 1": ["model.chunk=1"],
    },
    "smolvlm": {
        "LoRA": [],
        "frozen": ["model.encoder.decoder=frozen"],
        "LoRA, resampled to 4 tokens": ["model.encoder.resampler_tokens=4"],
    },
}
"""The first of each preset is what the others are held against."""


def shared_settings(preset, smolvlm_run):
    """The maps are taken as they are, so the variants of a preset share their features."""
    if preset == "grounded":
        inherit = "inherit={policy: default, frozen: [survey, language], anew: [control]}"
        return [inherit, "model.chunk=6", "actions.max_steps=800"]
    inherit = {"policy": smolvlm_run, "frozen": ["survey"], "anew": ["language", "control"]}
    return [f"inherit={json.dumps(inherit)}", "actions.max_steps=400"]


def drive(run):
    """For each episode, its scene and its ending: as told, and with the other side named."""
    if not (kept := run / "endings.json").exists():
        policy = load_policy(run)

        def one(job):
            world = SUITE.world("evaluation", 0, job[1])
            return job[0], world.number, roll_out(policy, world, "diff", SUITE.time_limit_s, job[0]).outcome.ending

        counts = {"policy": EPISODES, "wrong_instruction": CONTROL_EPISODES}
        jobs = [(condition, index) for condition, count in counts.items() for index in range(count)]
        kept.write_text(json.dumps(list(progress(parallel_map(one, jobs), "Driving", len(jobs)))))
    return json.loads(kept.read_text())


def rows(episodes, smolvlm_run, out):
    for preset, variants in VARIANTS.items():
        first = None
        for name, changes in variants.items():
            run = out / re.sub(r"\W+", "-", f"{preset} {name}")
            config = load_config(preset, [*shared_settings(preset, smolvlm_run), "corrections.rounds=0", *changes])
            if not (run / "sensitivity.json").exists():
                train(config, Recordings([episodes]), run, Compute.choose(), resume=True, cache=out / f"{preset}-cache")
            results = drive(run)
            _, scenes, endings = zip(*results[:EPISODES], strict=True)
            arrived = [ending == "arrived" for ending in endings]
            first = first or arrived
            low, high = (100 * end for end in paired_interval(arrived, first, scenes))
            yield [
                f"`{preset}`",
                name,
                f"{sum(arrived)} of {EPISODES}",
                "{:.1f} to {:.1f}".format(*(100 * end for end in success_interval(arrived, scenes))),
                "" if arrived is first else f"{100 * (fmean(arrived) - fmean(first)):+.1f} ({low:+.1f} to {high:+.1f})",
                f"{endings.count('collision') / EPISODES:.1%}",
                f"{sum(ending == 'arrived' for *_, ending in results[EPISODES:])} of {CONTROL_EPISODES}",
            ]


if __name__ == "__main__":
    headers = ["preset", "variant", "success", "95% interval, %", "points over the first, paired"]
    measured = list(rows(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
    table = tabulate(measured, [*headers, "collisions", "wrong instruction"], "github", disable_numparse=True)
    print(table)
    before, mark, _, _, after = re.split(r"(<!-- ablations -->)", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(f"{before}{mark}\n\n{table}\n\n{mark}{after}", encoding="utf-8")
