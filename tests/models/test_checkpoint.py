import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

from mobile_vla import MobileVLAError, load_policy
from mobile_vla.models.checkpoint import find_checkpoint


@pytest.fixture
def checkpoint(tiny_run, tmp_path):
    return shutil.copytree(find_checkpoint(tiny_run), tmp_path / "copy")


def edit(checkpoint, change):
    manifest = json.loads((checkpoint / "policy.json").read_text())
    change(manifest)
    (checkpoint / "policy.json").write_text(json.dumps(manifest))


def test_it_holds_only_what_was_trained(checkpoint):
    names = load_file(checkpoint / "weights.safetensors")
    assert {path.name for path in checkpoint.iterdir()} == {"policy.json", "weights.safetensors"}
    assert any("lstm" in name for name in names) and not any("tower" in name for name in names)


def test_a_newer_version_says_so_whatever_else_changed(checkpoint):
    edit(checkpoint, lambda manifest: manifest.update(format_version=2, novelty=1))
    with pytest.raises(MobileVLAError, match=r"policy\.json has format version 2.*Upgrade"):
        load_policy(checkpoint)


@pytest.mark.parametrize("name", ["policy.json", "weights.safetensors"])
def test_a_truncated_file_is_named(checkpoint, name):
    (checkpoint / name).write_bytes((checkpoint / name).read_bytes()[:200])
    with pytest.raises(MobileVLAError, match=name):
        load_policy(checkpoint)


def test_a_missing_weight_is_never_left_random(checkpoint):
    weights = load_file(checkpoint / "weights.safetensors")
    save_file(
        {k: v.clone() for k, v in weights.items() if k != "head.actions.bias"}, checkpoint / "weights.safetensors"
    )
    with pytest.raises(MobileVLAError, match=r"head\.actions\.bias"):
        load_policy(checkpoint)


def test_a_missing_tower_is_an_error(checkpoint, tmp_path):
    edit(checkpoint, lambda manifest: manifest["model"]["encoder"]["image"].update(name=str(tmp_path / "gone")))
    with pytest.raises(MobileVLAError, match="gone cannot be loaded"):
        load_policy(checkpoint)
