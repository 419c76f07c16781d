import pytest

from mobile_vla.core.policy import means_stop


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
