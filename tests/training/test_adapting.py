import json
from pathlib import Path

import pytest
import torch

from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.reading import Recordings
from mobile_vla.loading import checkpoint_folder
from mobile_vla.models.checkpoint import read_weights
from mobile_vla.training.trainer import train
from tests import tiny

QUICK = [word for change in tiny.steps(4) for word in ("--set", change)]


@pytest.fixture
def mine(tmp_path):
    for number in range(10):
        write_episode(tiny.episode(str(number), seed=number), tmp_path / "mine" / f"{number}.h5")
    return tmp_path / "mine"


def test_it_is_judged_before_and_after_on_episodes_that_had_no_part_in_it(cli, tiny_run, mine):
    said = cli("adapt", tiny_run, "--data", mine, "--out", "run", *QUICK).out
    split = {
        part: {span["episode"] for span in spans}
        for part, spans in json.loads(Path("run/split.json").read_text()).items()
    }
    assert len(split["test"]) == 2 and split["test"].isdisjoint(split["training"] | split["validation"])
    assert "12 frames of 2 episodes" in said and "\nbefore " in said and "\nafter " in said
    old, new = (read_weights(checkpoint_folder(each)) for each in (tiny_run, "run"))
    changed = {name.split(".")[1] for name in old if not torch.equal(old[name], new[name])}
    assert changed == {"surveyor"}


@pytest.mark.parametrize("preset", ["smolvlm", "open-vocab"])
def test_other_encoders_adapt_to_episodes_without_masks(cli, towers, simulated, fp32, mine, preset):
    config = tiny.open_vocab_config(towers)
    if preset == "smolvlm":
        config = tiny.vlm_config(towers, preset, "grounding.min_steps=2", "grounding.max_steps=2")
    train(config, Recordings([simulated / "objects"]), Path("first"), fp32)
    assert "\nafter " in cli("adapt", "first", "--data", mine, "--out", "run", *QUICK).out


def test_routes_is_refused(cli, mine):
    assert "navigator" in cli("adapt", "routes", "--data", mine, "--out", "run").err and not Path("run").exists()
