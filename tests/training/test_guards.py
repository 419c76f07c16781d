import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from mobile_vla import MobileVLAError, load_policy
from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.errors import TrainingError
from mobile_vla.models.checkpoint import load_checkpoint
from mobile_vla.models.compute import advice_on_memory
from mobile_vla.models.heads import RegressionHead
from mobile_vla.models.network import Network
from mobile_vla.models.vlm.encoder import VlmEncoder
from mobile_vla.training.trainer import train
from tests import tiny

EPISODES = [tiny.episode(str(seed), 4, seed) for seed in range(3)]


def test_training_stops_when_lora_gets_no_gradient(towers, fp32, tmp_path, monkeypatch):
    real = VlmEncoder.survey
    monkeypatch.setattr(VlmEncoder, "survey", lambda self, seen: real(self, seen).detach())
    with pytest.raises(TrainingError, match=r"vision layers should learn.*no gradient"):
        train(tiny.vlm_config(towers, "kosmos2-regression"), EPISODES, tmp_path, fp32)


def test_it_may_not_give_up_by_a_map_that_nothing_taught(towers, fp32, tmp_path):
    with pytest.raises(MobileVLAError, match="search_turns needs maps"):
        train(tiny.grounded_config(towers, "search_turns=2"), EPISODES, tmp_path, fp32)


def test_training_stops_when_the_action_loss_is_lost(towers, fp32, tmp_path, monkeypatch):
    monkeypatch.setattr(RegressionHead, "errors", lambda self, chunks, targets: torch.zeros(targets.shape[:2]))
    with pytest.raises(TrainingError, match="no gradient"):
        train(tiny.grounded_config(towers), EPISODES, tmp_path, fp32)


def test_training_stops_when_only_masks_reach_the_encoder(towers, fp32, tmp_path, monkeypatch):
    real = VlmEncoder.forward

    def cut(*arguments):
        encoded = real(*arguments)
        return replace(encoded, feature=encoded.feature.detach())

    monkeypatch.setattr(VlmEncoder, "forward", cut)
    with pytest.raises(TrainingError, match="encoder should learn"):
        train(tiny.vlm_config(towers, "smolvlm"), EPISODES, tmp_path, fp32)


@pytest.mark.parametrize("decoder", ["lora", "frozen"])
def test_gradient_checkpointing_runs_each_block_again(towers, fp32, decoder):
    model = tiny.vlm_config(towers, "kosmos2-regression", f"model.encoder.decoder={decoder}").model
    network, calls = Network(model, ContinuousSpace(limits=(1, 0, 1)), fp32), []
    encoder = network.encoder
    encoder.backbone.decoder.layers[0].self_attn.register_forward_pre_hook(lambda *_: calls.append(1))
    network.learn_only(network.parts())
    encoder(encoder.survey(network.see(EPISODES[0].images)), encoder.read(["go"] * 4)).feature[:, 0].sum().backward()
    assert len(calls) == 2


@pytest.mark.parametrize("preset", ["kosmos2-regression", "smolvlm"])
def test_gradient_checkpointing_changes_no_weight(towers, fp32, tmp_path, preset):
    def trained(setting):
        config = tiny.vlm_config(towers, preset, f"model.encoder.gradient_checkpointing={setting}", *tiny.steps(1))
        return load_checkpoint(train(config, EPISODES, tmp_path / setting, fp32), fp32).network.trained_weights()

    with_it, without = trained("true"), trained("false")
    assert all(torch.allclose(with_it[name], without[name], atol=1e-5) for name in without)


@pytest.mark.parametrize("preset", ["smolvlm", "kosmos2-classes"])
def test_the_same_pictures_with_opposite_instructions_are_obeyed_from_the_first_frame(towers, fp32, tmp_path, preset):
    sideways = {"left": 1.15, "rite": -1.15}  # As long as each other, so that counting tokens cannot tell them apart.
    episodes = [
        tiny.episode(f"{word}{seed}", 2, seed, instruction=word, actions=np.float32([[0, y, 0]] * 2))
        for word, y in sideways.items()
        for seed in range(8)
    ]
    config = tiny.vlm_config(towers, preset, "model.window=2", "model.memory.layers=1", *tiny.steps(60))
    policy = load_policy(train(config, episodes, tmp_path, fp32))
    for image in tiny.episode(frames=10, seed=99).images:
        for word, y in sideways.items():
            assert policy.start(word).step(image).twist.linear_y * y > 0
    assert json.loads((tmp_path / "sensitivity.json").read_text())["other_instruction"]["direction_changed"] == 1


def test_running_out_of_memory_gives_advice():
    with pytest.raises(MobileVLAError, match=r"Out of memory.*batch_size"), advice_on_memory():
        torch.empty(2**50)
