import numpy as np
import pytest
import torch
import transformers

import mobile_vla
from mobile_vla.training.navigator.dataset import Shard
from mobile_vla.training.navigator.dense_training import fit_dense_head
from mobile_vla.training.navigator.views import GROUND, home_views


@pytest.fixture
def settings(tmp_path, towers, monkeypatch):
    monkeypatch.setattr("mobile_vla.training.navigator.dataset._VIEWS_PER_HOME", 6)
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=3, num_attention_heads=2, image_size=56)
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "dino")
    values = [f"backbone.name={tmp_path / 'dino'}", "backbone.size=[56, 84]", "backbone.layers=[1, 2, 3]"]
    values += [f"recogniser.name={towers / 'siglip'}", "homes=1", "hard_homes=1", "steps=40", "fine_tuning_steps=20"]
    return [part for value in values for part in ("--set", value)]


def test_one_command_trains_a_navigator_that_loads_and_steps_and_is_not_overwritten(cli, settings, tmp_path):
    assert not cli("train-navigator", "--out", "run", *settings).failed
    context = mobile_vla.Context(camera=mobile_vla.Camera(fov_deg=80, height_m=0.4, pitch_deg=10))
    decision = (
        mobile_vla.load_policy(tmp_path / "run").start("go to the harp").step(np.zeros((60, 80, 3), np.uint8), context)
    )
    assert decision.floor.shape == (28, 42) and decision.map is not None

    shard = Shard.read(tmp_path / "run/work/training-00000.npz")
    head = fit_dense_head([shard], 40, tmp_path / "run/work/state.pt", torch.device("cpu"))
    assert head.state_dict()["edges.1.num_batches_tracked"] == 40

    assert "already holds something" in cli("train-navigator", "--out", "run", *settings).err
    assert "other settings" in cli("train-navigator", "--out", "run", "--resume", *settings, "--set", "steps=9").err


def test_the_labels_of_a_view_agree_with_its_camera():
    for view in home_views(0, "training", 8, (112, 140), hard=True):
        heights = view.camera.height_m + view.camera.rays(56, 70, view.aspect)[..., 2] * view.depth
        floor = view.instances == GROUND
        assert not (view.free & ~floor).any()
        assert not floor.any() or np.median(np.abs(heights[floor])) < 0.02
