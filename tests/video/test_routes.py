import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.motion import Twist
from mobile_vla.video.outline import agrees, outline
from mobile_vla.video.routes import ASKEW, STILL, cut_routes
from mobile_vla.video.steps import Step

AHEAD, LEFT, RIGHT = Step(Twist(0.1)), Step(Twist(0, 0, 0.1)), Step(Twist(0, 0, -0.1))


def spans(steps):
    routes, dropped = cut_routes(steps)
    return [(each.frames[0], each.frames[-1]) for each in routes], [(d.first, d.last, d.reason) for d in dropped]


def test_a_long_walk_is_cut_where_its_motion_changes():
    (first, second), dropped = spans([AHEAD] * 80 + [LEFT] * 60)
    assert first[0] == 0 and first[1] == second[0] == pytest.approx(80, abs=2) and not dropped


def test_what_is_not_known_is_dropped_with_its_reason_and_never_walked():
    steps = [AHEAD] * 20 + [Step(fault="a scene cut")] * 3 + [AHEAD] * 20
    assert spans(steps) == ([(0, 20), (23, 43)], [(20, 23, "a scene cut")])


@pytest.mark.parametrize(
    ("step", "reason"),
    [(Step(), STILL), (Step(Twist(0, 0.1)), ASKEW), (Step(Twist(-0.1)), ASKEW), (Step(Twist(-0.02)), ASKEW)],
)
def test_standing_and_walking_sideways_or_backwards_are_no_route(step, reason):
    assert spans([step] * 40) == ([], [(0, 40, reason)])


def test_a_hand_that_sways_is_standing_and_a_turn_at_arms_length_is_a_turn():
    assert spans([Step(Twist(0, 0, 0.01 * math.sin(step / 3))) for step in range(600)]) == ([], [(0, 600, STILL)])
    assert spans([Step(Twist(0, 0.035, 0.1))] * 40) == ([(0, 40)], [])


@given(st.floats(0.04, 0.25), st.floats(-0.2, 0.2), st.integers(30, 300))
def test_the_twists_drive_the_whole_path_within_a_robots_speeds(ahead, turn, count):
    twists = np.concatenate([each.twists(False) for each in cut_routes([Step(Twist(ahead, 0, turn))] * count)[0]])
    assert 0.4 * twists.sum(axis=0) == pytest.approx(count * np.array([ahead, 0, turn]), abs=1e-3)
    assert (np.abs(twists) <= (0.5, 0, 1)).all() and not twists[-1].any()


def test_a_wide_bend_is_a_turn():
    assert outline(cut_routes([Step(Twist(0.1, 0, 0.025))] * 63)[0][0].poses) == ["turn left", "walk forward"]


def test_the_outline_names_turns_and_leaves_out_glances():
    quarter = round(math.pi / 2 / 0.1)
    (route,), _ = cut_routes([AHEAD] * 15 + [RIGHT] * quarter + [AHEAD] * 15 + [LEFT] * 3 + [AHEAD] * 15)
    assert outline(route.poses) == ["walk forward", "turn right", "walk forward"]


@pytest.mark.parametrize(
    ("sentence", "agreeing"),
    [
        ("Take a left, then turn right.", True),
        ("Turn left and stop right there.", False),
        ("Turn left, turn around, turn right.", False),
        ("Turn right, then left.", False),
        ("Go left.", False),
        ("left right left", False),
    ],
)
def test_a_sentence_must_name_the_measured_turns_in_order(sentence, agreeing):
    assert agrees(sentence, ["turn left", "walk forward", "turn right"]) == agreeing
