import json
import sys
from pathlib import Path

import pytest

from mobile_vla import MobileVLAError, PolicySpec, load_policy
from mobile_vla.loading import SHIPPED, checkpoint_folder

EXAMPLE = Path(__file__).parents[1] / "examples/own_policy.py"
MODULE = """
from tests.fakes import steady

made = steady(0.1, 0, 0)

def on(device):
    policy = steady(0.2, 0, 0)
    policy.device = device
    return policy

class Needy:
    def __init__(self, weights): ...

class Specless:
    def start(self, instruction): ...

class Failing:
    def __init__(self):
        raise KeyError("weights")
"""


@pytest.fixture(autouse=True)
def own_modules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/mine.py").write_text(MODULE)
    (tmp_path / "lab/broken.py").write_text("\nimport a_library_that_is_missing")
    yield
    for name in ("lab", "lab.mine", "mine", "own_policy"):
        sys.modules.pop(name, None)


def test_a_policy_or_its_factory_loads_from_the_current_directory():
    assert load_policy("lab.mine:made").spec.units == load_policy("lab/mine.py:made").spec.units == "si"
    assert [load_policy("lab.mine:on", device).device for device in ("auto", "cpu")] == ["auto", "cpu"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lab.nine:made"], "no module lab.nine"),
        (["lab/nine.py:made"], "no file lab/nine.py"),
        (["lab.mine:Neddy"], "Did you mean 'Needy'"),
        (["lab.mine:Needy"], "needs a value for weights"),
        (["lab.mine:Specless"], "attribute `spec`"),
        (["lab.mine:Failing"], r"KeyError at .*mine\.py, line 19"),
        (["lab.broken:Any"], r"broken\.py, line 2: No module named 'a_library_that_is_missing'"),
        (["lab.mine:on", "cpu", "fp16"], "no parameter `precision`"),
        (["lab.mine:made", "cpu"], "already made"),
        (["lab.mine"], "package.module:Name"),
    ],
)
def test_a_class_that_cannot_be_loaded_says_why(arguments, cause):
    with pytest.raises(MobileVLAError, match=cause):
        load_policy(*arguments)


def test_work_on_weights_refuses_a_navigator_and_a_class(tmp_path):
    (tmp_path / "navigator.json").write_text("{}")
    for source, kind in ((tmp_path, "a navigator"), ("lab.mine:made", "a policy class")):
        with pytest.raises(MobileVLAError, match=kind):
            checkpoint_folder(source)


def test_stored_specs_of_format_1_load_and_are_written_back_with_no_newer_key():
    for manifest in SHIPPED.glob("*/policy.json"):
        spec = PolicySpec.model_validate(json.loads(manifest.read_text())["spec"])
        assert not spec.needs_camera and spec.time_limit_s is None and "needs_camera" not in spec.model_dump()


def test_the_example_drives_and_is_evaluated(cli):
    driven = cli("drive", f"{EXAMPLE}:RedSeeker", "go to the red box", "--seed", 3)
    assert not driven.failed and "Verdict: arrived" in driven.out
    scored = cli("eval", f"{EXAMPLE}:RedSeeker", "--suite", "objects", "--episodes", 1, "--json")
    assert json.loads(scored.out)["episodes"] == 1
