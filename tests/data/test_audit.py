import json

import h5py
import numpy as np
import pytest

from mobile_vla.data.audit.inspection import CHECKS
from mobile_vla.data.audit.summary import summarise
from mobile_vla.data.episode_file import write_episode
from mobile_vla.sim.recording import record_suite
from mobile_vla.sim.suites import Suite
from tests import tiny

V = 1.15


def healthy(seed, **changes):
    actions = np.float32([*np.random.default_rng(seed).uniform(-1, 1, (5, 3)), (0, 0, 0)])
    values = {
        "name": str(seed),
        "actions": actions,
        "instruction": f"go to door {seed % 3}",
        "timestamps": np.arange(6) * 0.4,
    }
    return tiny.episode(seed=seed, **values | changes)


def findings(episodes):
    summaries = list(map(summarise, episodes))
    return {finding.kind: finding for check in CHECKS for finding in check(summaries)}


def test_a_healthy_set_has_no_findings():
    assert findings(map(healthy, range(30))) == {}


@pytest.mark.parametrize(
    ("kind", "odd_one"),
    [
        ("duplicates", healthy(0, name="odd")),
        ("missing_stops", healthy(99, name="odd", actions=np.float32(np.arange(18).reshape(6, 3)))),
        ("motionless", healthy(99, name="odd", actions=np.zeros((6, 3), np.float32))),
        ("stalled_camera", healthy(99, name="odd", images=[healthy(98).images[index] for index in (0, 1, 1, 1, 2, 3)])),
        ("uneven_timing", healthy(99, name="odd", timestamps=np.array([0, 0.4, 0.8, 2.4, 2.8, 3.2]))),
        ("mixed_rates", healthy(99, name="odd", period_s=0.1)),
        ("mixed_units", healthy(99, name="odd", units="joystick")),
        ("no_instruction", healthy(99, name="odd", instruction="")),
        ("policy_driven", healthy(99, name="odd", policy_driven=np.ones(6, bool))),
    ],
)
def test_one_faulty_episode_is_found_and_named(kind, odd_one):
    found = findings([*map(healthy, range(30)), odd_one])
    assert list(found) == [kind] and [name.split()[0] for name in found[kind].episodes] == ["odd"]


def test_a_copy_across_splits_is_leakage():
    found = findings(
        [healthy(0, name="train/a"), healthy(1, name="train/b"), healthy(0, name="val/c"), healthy(2, name="val/d")]
    )
    assert found["leakage"].episodes == ("val/c",)


def test_mostly_forward_is_imbalanced_discrete_and_has_a_constant_axis():
    def actions(seed):
        return np.float32([*np.random.default_rng(seed).permutation([[V, 0, 0]] * 4 + [[0, V, 0]]), [0, 0, 0]])

    found = findings(healthy(seed, actions=actions(seed)) for seed in range(12))
    assert found["imbalance"].score == pytest.approx(4 / 6)
    assert "table=6-class" in found["discrete"].advice and "angular_z" in found["constant_axis"].message


def test_instructions_that_need_no_reading():
    assert "one_instruction" in findings(healthy(seed, instruction="go") for seed in range(5))
    by_scene = [
        healthy(seed, images=[healthy(seed % 3).images[0], *healthy(seed + 50).images[1:]]) for seed in range(30)
    ]
    assert findings(by_scene)["instruction_given_away"].score == 1


@pytest.mark.parametrize("instructions", [("go left", "go right"), ("go", "go")])
def test_528_episodes_of_two_scripts_can_be_solved_by_counting(cli, tmp_path, instructions):
    rng = np.random.default_rng(0)
    for index in range(528):
        side = (V, -V)[index % 2]
        with h5py.File(tmp_path / f"episode_{index}.h5", "w") as file:
            file["images"] = rng.integers(0, 256, (18, 4, 4, 3), np.uint8)
            file["actions"] = [[V, 0, 0]] * 3 + [[0, side, 0]] * 4 + [[V, side, 0]] * 4 + [[V, -side, 0]] * 7
            file["language_instruction"] = instructions[index % 2]
    audit = json.loads(cli("data", "inspect", ".", "--json").out)
    (scripts,) = (finding for finding in audit["findings"] if finding["kind"] == "scripts")
    assert (audit["episodes"], audit["frames"]) == (528, 528 * 18) and "follow 2 action scripts" in scripts["message"]
    assert scripts["score"] >= (1 if len(set(instructions)) == 2 else 17 / 18) - 1e-9


def test_varied_simulator_recordings_raise_no_alarm(cli, tmp_path):
    for suite in ("objects", "detour"):
        record_suite(Suite.named(suite), 20, tmp_path / suite)
        assert json.loads(cli("data", "inspect", suite, "--json").out)["findings"] == []


def test_the_page_and_the_terminal_name_a_bad_file_and_keep_text_as_text(cli, tmp_path):
    write_episode(tiny.episode(instruction="<script>$x^$</script>"), tmp_path / "set/a.h5")
    (tmp_path / "set/b.h5").write_text("version https://git-lfs.github.com/spec/v1")
    assert "b.h5: it is a Git LFS pointer" in cli("data", "inspect", "set", "--report", "page.html").out
    page = (tmp_path / "page.html").read_text()
    assert "Git LFS" in page and "&lt;script&gt;" in page and "<script" not in page and page.count("<img") == 2
