import numpy as np
import pytest

from mobile_vla.core.errors import DataError
from tests import tiny


def test_only_trailing_stops_are_arrivals():
    actions = np.float32([[0, 0, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]])
    assert tiny.episode(actions=actions).teaching()[0].arrived.tolist() == [0, 0, 0, 0, 1, 1]


def test_steps_that_a_policy_drove_are_not_taught():
    driven = np.array([0, 1, 1, 0, 0, 0], bool)
    assert tiny.episode(policy_driven=driven).teaching()[0].valid.tolist() == [1, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"actions": np.zeros((5, 3), np.float32)}, "6 frames but actions"),
        ({"actions": np.float32([[0, 0, 0]] * 5 + [[np.nan, 0, 0]])}, "frame 5 is NaN"),
        ({"images": []}, "0 frames"),
        ({"timestamps": np.zeros(2)}, "2 rows of timestamps"),
    ],
)
def test_an_impossible_episode_names_its_fault(changes, cause):
    with pytest.raises(DataError, match=cause):
        tiny.episode(**changes)
