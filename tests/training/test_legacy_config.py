import json

import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.training.legacy_config import is_legacy_config, read_legacy_config
from mobile_vla.training.presets import load_config


def write(path, **values):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(values))
    return path


def test_a_config_is_merged_with_its_parent_and_unused_keys_are_listed(tmp_path):
    setup = {"lora_enable": True, "lora_r": 16, "precision": "16-mixed", "freeze_backbone": True}
    write(
        tmp_path / "configs/base.json",
        window_size=12,
        batch_size=2,
        train_setup=setup,
        act_head={"hidden_size": 512, "latent": 1},
    )
    (tmp_path / "episode_1.h5").touch()
    (tmp_path / "other.h5").touch()
    child = write(
        tmp_path / "configs/child.json",
        parent="configs/base.json",
        window_size=8,
        fwd_pred_next_n=5,
        exp_name="v4",
        act_head={"type": "NavPolicy", "num_classes": 6, "class_weights": [1, 2, 3, 4, 5, 6]},
        trainer={"max_epochs": 3, "accumulate_grad_batches": 4},
        train_dataset={"data_dir": str(tmp_path), "episode_pattern": "episode_*.h5", "train_split": 0.8},
    )
    assert is_legacy_config(str(child))
    legacy = read_legacy_config(child, ["seed=5"])
    config, model = legacy.config, legacy.config.model
    assert (model.window, model.chunk, model.memory.hidden_size, model.encoder.lora.rank) == (8, 5, 512, 16)
    assert (model.head.kind, model.head.table, model.head.class_weights) == ("classes", "6-class", (1, 2, 3, 4, 5, 6))
    assert (config.actions.epochs, config.actions.batch_size, config.accumulate, config.validation_share) == (
        3,
        16,
        4,
        0.2,
    )
    assert (legacy.precision, legacy.data, config.seed) == ("fp16", [tmp_path / "episode_1.h5"], 5)
    assert legacy.unused == ["act_head.latent", "exp_name"]


def test_without_lora_the_backbone_is_frozen(tmp_path):
    encoder = read_legacy_config(write(tmp_path / "a.json", train_setup={"lora_enable": False})).config.model.encoder
    assert encoder.tower == encoder.projector == encoder.decoder == "frozen"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"parent": "a.json"}, "its own parent"),
        ({"parent": "b.json"}, "parent b.json"),
        ({"act_head": {"type": "FCDecoder"}}, "Choose from"),
    ],
)
def test_what_cannot_be_carried_over_is_refused(tmp_path, values, cause):
    with pytest.raises(InputError, match=cause):
        read_legacy_config(write(tmp_path / "a.json", **values))


@pytest.mark.parametrize("prompt", ["<grounding>Instruction: {instruction}. Action:", "{instruction}"])
def test_their_prompts_can_be_set_as_they_are_written(prompt):
    for text in (prompt, f'"{prompt}"'):
        assert load_config("smolvlm", [f"model.encoder.prompt={text}"]).model.encoder.prompt == prompt
