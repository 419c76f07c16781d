import json
import subprocess
import sys

import PIL.Image
import pytest

from tests import tiny


def test_help_imports_no_numerical_library():
    code = "import sys, mobile_vla.cli.app; print({'numpy', 'torch', 'pydantic'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_record_train_evaluate_and_drive(cli, towers, tmp_path):
    (tmp_path / "tiny.json").write_text(tiny.grounded_config(towers, "corrections.rounds=0").model_dump_json())
    assert not cli("data", "record", "--suite", "objects", "--episodes", 3, "--out", "데모 1").failed
    assert not cli("train", "tiny.json", "--data", "데모 1", "--out", "run").failed

    offline = json.loads(cli("eval", "run", "--data", "데모 1", "--json", "--report", "offline.html").out)
    assert offline["episodes"] == 1 and "validation" in offline["evaluated_on"]
    assert "control: previous action" in (tmp_path / "offline.html").read_text()
    assert json.loads(cli("eval", "run", "--data", "데모 1", "--json", "--all-frames").out)["episodes"] == 3

    closed = json.loads(cli("eval", "run", "--suite", "detour", "--episodes", 1, "--controls", "--json").out)
    assert {"success_rate", "spl", "collision_rate", "episodes"} <= closed.keys()
    assert list(closed["controls"]) == ["expert", "blank_image", "wrong_instruction"]

    driven = cli("drive", "run", "go to the blue chair", "--robot", "omni", "--time-limit", 2)
    assert "blue chair" in driven.out and "Verdict" in driven.out
    assert PIL.Image.open(next(tmp_path.glob("runs/drive/*.gif"))).n_frames > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "grunded", "--data", ".", "--out", "run"], "Did you mean 'grounded'"),
        (["train", "grounded", "--data", "nowhere", "--out", "run"], "nowhere does not exist"),
        (["train", "grounded", "--data", "broken.h5", "--out", "run"], "broken.h5: it is not an HDF5 file"),
        (["eval", "nothing", "--suite", "objects"], "neither a folder nor a shipped policy"),
        (["eval", ".", "--suite", "objects"], "holds no policy.json"),
        (["eval", "expert", "--suite", "object"], "Did you mean 'objects'"),
        (["eval", "expert", "--suite", "objects", "--robot", "tank"], "Choose from: omni, diff"),
        (["eval", "expert", "--suite", "objects", "--report", "broken.h5"], "already exists"),
        (["eval", "expert"], "either --suite"),
        (["drive", "default", " "], "instruction is empty"),
        (["data", "record", "--suite", "objects", "--episodes", "1", "--out", "."], "already holds something"),
        (["demo", "--out", "."], "already holds something"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, tmp_path, arguments, cause):
    (tmp_path / "broken.h5").write_text("not this")
    result = cli(*arguments)
    assert result.failed and result.out == "" and cause in result.err and result.err.count("\n") == 0
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("broken.h5", "not this")]
