"""What only the real pretrained towers and the shipped weights can show."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest

from mobile_vla import load_policy
from mobile_vla.core.errors import UnreadableInstruction
from mobile_vla.core.images import encode_jpeg
from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.staging import stage
from mobile_vla.sim.suites import Suite
from mobile_vla.sim.wandering import WANDER_S
from scripts.first_move import heads_for
from tests.fakes import served


@pytest.mark.parametrize(
    ("policy", "suite", "least"),
    [
        ("default", "objects", 0.7),
        ("default", "detour", 0.7),
        ("smolvlm", "detour", 0.4),
        ("routes", "routes", 0.5),
        ("follow", "follow", 0.7),
    ],
)
def test_a_shipped_policy_arrives(policy, suite, least):
    # A guard against a change that breaks it. Its figure comes from 200 episodes, in docs/results.md.
    assert evaluate_suite(load_policy(policy), Suite.named(suite), episodes=10).summary.success_rate >= least


def test_follow_stands_still_behind_a_target_that_has_stopped():
    base = SimulatedBase(stage("follow the red ball"), "diff")
    session, twists = load_policy("follow").start("follow the red ball"), []
    while base.now() < WANDER_S + 15:
        twists.append(session.step(base.observe().rgb).twist)
        base.move(twists[-1])
        base.wait(0.4)
    assert not base.touched and not any(twist.linear_x for twist in twists[-10:])


@pytest.fixture(scope="module")
def routes():
    return load_policy("routes")


@pytest.mark.parametrize(
    ("sentence", "reading"),
    [
        (
            "Leave the room, turn left at the plant, and stop by the blue chair.",
            "the only doorway; doorway left by the plant; to the blue chair",
        ),
        ("turn left then turn right then stop at the red cone", "doorway left; doorway right; to the red cone"),
        ("Go through the doorway in front of you and stop at the yellow cup.", "doorway ahead; to the yellow cup"),
    ],
)
def test_routes_reads_everyday_sentences(routes, sentence, reading):
    assert str(routes.reading(sentence)) == reading


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("what time is it?", "no goal"),
        ("Turn left at the plant.", "no goal"),
        ("go to the red sofa", "does not know"),
        ("Go to the blue chair, not the red box.", "misread"),
        ("Take the second door on the left and stop at the lamp.", "misread"),
    ],
)
def test_routes_refuses_what_it_would_get_wrong(routes, sentence, cause):
    with pytest.raises(UnreadableInstruction, match=cause):
        routes.start(sentence)


@pytest.mark.parametrize("sentence", ["Don't go to the red box.", "Stop! Watch out for the red box!"])
def test_routes_stands_when_it_is_warned_off_a_thing(routes, sentence):
    decision = routes.start(sentence).step(np.zeros((48, 64, 3), np.uint8))
    assert decision.done and not any(decision.twist)


def test_routes_decides_over_http_as_it_does_here_and_not_through_predict(routes):
    world = Suite.named("routes").world("evaluation", 0, 0)
    with served(routes) as url:
        there = roll_out(load_policy(url), world, "diff", 12)
        asked = {"image": base64.b64encode(encode_jpeg(np.zeros((8, 8, 3), np.uint8))).decode(), "instruction": "stop"}
        legacy = httpx.post(f"{url}/predict", json=asked, trust_env=False)
    assert len(there.decisions) > 4 and there.decisions == roll_out(routes, world, "diff", 12).decisions
    assert legacy.status_code == 400 and "/v1/sessions" in legacy.text


def test_routes_drives_a_house_by_its_own_instruction(cli):
    told = Suite.named("routes").world("evaluation", 3, 0).goal.instruction
    said = cli("drive", "routes", "--suite", "routes", "--seed", 3, "--time-limit", 5).out
    assert f"It is told: {told}" in said and "Verdict: out of time" in said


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


def test_default_arrives_when_told_in_korean_and_refuses_german():
    policy = load_policy("default")
    assert evaluate_suite(policy, Suite.named("objects", language="ko"), episodes=8).summary.success_rate >= 0.7
    with pytest.raises(UnreadableInstruction, match="cannot read"):
        policy.start("Fahre zur roten Kiste")


def test_open_vocab_first_turns_towards_the_named_thing_in_real_frames(recordings):
    assert np.mean(list(heads_for(load_policy("open-vocab"), recordings / "indoor_walk").values())) >= 0.8
