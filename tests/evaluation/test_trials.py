import json

from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.control.run_log import run_logged
from tests.fakes import ARRIVED, FakeRobot, ScriptedPolicy


def test_only_the_operators_word_counts_and_unmarked_runs_are_named(cli, tmp_path):
    loop = ControlLoop(
        FakeRobot(), ScriptedPolicy(lambda step, *_: ARRIVED if step == 2 else (0.2, 0, 0)), PROFILES["diff"]
    )
    runs = [run_logged(loop, "go <here>", tmp_path / "trials")[1] for _ in range(4)]
    assert "no run with a verdict" in cli("trials", "score", "trials").err
    assert "Choose from" in cli("trials", "mark", runs[0], "fine").err
    for run, verdict in zip(runs, ["arrived", "wrong-object", "collision"], strict=False):
        assert not cli("trials", "mark", run, verdict).failed
    score = json.loads(cli("trials", "score", "trials", "--json", "--report", "page.html").out)
    assert (score["episodes"], score["success_rate"], score["collision_rate"], score["unmarked"]) == (
        3,
        1 / 3,
        1 / 3,
        [runs[3].name],
    )
    page = (tmp_path / "page.html").read_text()
    assert "Wrong object: 1" in page and "go &lt;here&gt;" in page
