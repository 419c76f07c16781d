import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.episode import Traits
from mobile_vla.core.stopping import means_stop
from mobile_vla.sim.language import korean, phrasing
from mobile_vla.sim.suites import Suite


@pytest.mark.parametrize(
    "sentence",
    [
        "Stop!",
        "emergency stop",
        "stop the robot",
        "wait a second",
        "stop following me",
        "don't follow the red box",
        "abort",
        "hey robot, stop",
        "No, stop!",
        "can you stop?",
        "I need you to stop",
        "that's the wrong way, stop",
        "stop going to the box",
        "stop moving forward",
        "stop everything at once",
        "stop before you hit something",
        "stop and wait",
        "stay where you are",
        "pause",
        "stop, you are too close to the sofa",
        "stop you are too close to the sofa",
        "Stop! Child in front",
        "stop there is a child in front of the robot",
        "wait, not that one",
        "come to a complete stop",
        "bring the robot to a halt",
        "hold position",
        "that's enough",
        "e-stop",
        "잠깐",
        "거기 서",
        "로봇아, 제발 여기서 멈춰",
        "멈추세요",
        "멈춰 주세요",
        "지금 정지해",
        "그만",
        "움직이지 마",
        "따라오지 마세요",
    ],
)
def test_everyday_ways_to_say_stop(sentence):
    assert means_stop(sentence)


@pytest.mark.parametrize(
    "sentence", ["stop at the door", "wait by the sofa", "stay with the red ball", "상자 앞에서 멈춰", "follow me"]
)
def test_a_goal_is_not_a_stop(sentence):
    assert not means_stop(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "go forward and stop",
        "turn left, stop",
        "the stop sign",
        "stop 1.5 m from the bin",
        "don't stop until you reach the box",
        "정지 표지판으로 가",
        "okay, stop by the door",
    ],
)
def test_a_stop_that_comes_after_a_move_or_is_a_thing_is_not_one(sentence):
    assert not means_stop(sentence)


@pytest.mark.parametrize("module", [phrasing, korean])
@pytest.mark.parametrize("book", ["TRAINING", "EVALUATION"])
def test_no_goal_of_the_simulator_is_a_stop(module, book):
    rng, named = np.random.default_rng(0), Traits(colour="red", kind="box")
    asked = [(None, False), ("left", False), (None, True)] * 1000
    said = {module.phrase(getattr(module, book), rng, named, side, following) for side, following in asked}
    assert not list(filter(means_stop, said))


@given(st.text(max_size=60))
def test_nothing_that_is_said_after_stop_takes_it_back(rest):
    assert means_stop(f"Stop, {rest}")


@pytest.mark.parametrize("seed", range(4))
def test_no_route_is_a_stop(seed):
    worlds = (
        Suite.named("routes").world(purpose, seed, n) for purpose in ("recording", "evaluation") for n in range(5)
    )
    said = [each for world in worlds for goal in world.goals for each in (goal.instruction, goal.last_clause)]
    assert not list(filter(means_stop, filter(None, said)))
