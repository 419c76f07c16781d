from pathlib import Path

import peft
import pytest
import torch
import transformers

from mobile_vla.core.errors import CheckpointError
from mobile_vla.models.checkpoint import load_checkpoint
from mobile_vla.models.vlm.robovlms import convert_backbone
from mobile_vla.training.trainer import train
from tests import tiny


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture
def theirs(towers, tmp_path):
    """A Lightning file of a backbone with LoRA, and that backbone as peft itself merges it."""
    torch.manual_seed(1)
    base = transformers.Kosmos2ForConditionalGeneration.from_pretrained(towers / "kosmos2")
    adapted = peft.get_peft_model(
        base, peft.LoraConfig(r=2, lora_alpha=16, target_modules=["q_proj"], init_lora_weights=False)
    )
    weights = {
        f"model.backbone.{name}": weight.clone()
        for name, weight in adapted.state_dict().items()
        if "latent_query" not in name
    }
    weights["model.act_head.rnn.weight"] = torch.zeros(2)
    torch.save(
        {"state_dict": weights, "hyper_parameters": [Path("x"), RunsCode(tmp_path / "ran")]}, tmp_path / "theirs.ckpt"
    )
    return tmp_path / "theirs.ckpt", adapted.merge_and_unload()


def test_the_backbone_is_taken_with_its_lora_and_no_pickled_code_runs(theirs, towers, tmp_path):
    report = convert_backbone(theirs[0], tiny.vlm_config(towers, "kosmos2-classes").model.encoder, tmp_path / "out")
    expected = theirs[1].state_dict()
    for name, weight in transformers.AutoModel.from_pretrained(tmp_path / "out").state_dict().items():
        assert torch.allclose(weight, expected[name], atol=1e-5), name
    assert (
        report.missing == ["image_to_text_projection.latent_query"] and "model.act_head.rnn.weight" in report.unexpected
    )
    assert not (tmp_path / "ran").exists()


def test_a_run_starts_from_it_and_needs_it_no_more(theirs, towers, fp32, tmp_path, capsys):
    config = tiny.vlm_config(towers, "kosmos2-regression", f"robovlms_checkpoint={theirs[0]}", *tiny.steps(1))
    train(config, [tiny.episode(str(seed), 3, seed) for seed in range(2)], tmp_path / "run", fp32)
    assert "Missing keys (1): image_to_text_projection.latent_query" in capsys.readouterr().err
    theirs[0].unlink()
    layer = load_checkpoint(tmp_path / "run", fp32).network.encoder.backbone.decoder.layers[0].self_attn.q_proj
    assert torch.allclose(
        layer.base_layer.weight, theirs[1].text_model.model.layers[0].self_attn.q_proj.weight, atol=1e-5
    )


def test_what_is_not_a_checkpoint_is_refused(towers, tmp_path):
    (tmp_path / "x.ckpt").write_bytes(b"not this" * 99)
    with pytest.raises(CheckpointError, match=r"x\.ckpt is not a checkpoint"):
        convert_backbone(
            tmp_path / "x.ckpt", tiny.vlm_config(towers, "kosmos2-classes").model.encoder, tmp_path / "out"
        )
