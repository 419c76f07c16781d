"""What only the real pretrained towers and the shipped weights can show."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mobile_vla import load_policy
from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.sim.suites import Suite


@pytest.mark.parametrize(
    ("policy", "suite", "least"), [("default", "objects", 0.7), ("default", "detour", 0.7), ("smolvlm", "detour", 0.4)]
)
def test_a_shipped_policy_arrives(policy, suite, least):
    # A guard against a change that breaks it. Its figure comes from 200 episodes, in docs/results.md.
    assert evaluate_suite(load_policy(policy), Suite.named(suite), episodes=10).summary.success_rate >= least


def test_steering_learned_from_the_real_donkey_tub_beats_the_mean(cli, recordings):
    tub = recordings / "donkeycar_tub"
    assert not cli("train", "grounded", "--data", tub, "--out", "run", "--set", "test_share=0.2").failed
    result = json.loads(cli("eval", "run", "--data", tub, "--json").out)
    assert list(result["by_frame"]) == [str(frame) for frame in range(800, 1000)]
    assert result["rmse"]["angular_z"] <= 0.7 * result["controls"]["mean_action"]["rmse"]["angular_z"]


def test_it_arrives_in_a_room_written_without_sight_of_our_simulator():
    # In a process of its own, because that room sets up OpenGL in its own way.
    result = subprocess.run(
        [sys.executable, Path(__file__).with_name("other_room.py"), "default", "8"], capture_output=True, text=True
    )
    assert int(re.search(r"arrived\D+(\d+)", result.stdout)[1]) >= 6, result.stdout + result.stderr
