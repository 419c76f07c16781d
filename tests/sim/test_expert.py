import math

import pytest

from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.suites import Suite
from tests.sim import rooms


@pytest.mark.parametrize(("suite", "robot"), [("objects", "diff"), ("detour", "omni"), ("routes", "diff")])
def test_the_expert_arrives(suite, robot):
    assert evaluate_suite(None, Suite.named(suite), robot, episodes=100).summary.success_rate >= 0.99


def test_it_does_the_same_wherever_an_unseen_target_is():
    worlds = [rooms.world(rooms.ball(-2, y), start=(0, 0, 0)) for y in (1, -1)]
    on_the_left, on_the_right = (roll_out(None, world, "diff", 60) for world in worlds)
    assert on_the_left.decisions[:3] == on_the_right.decisions[:3]
    assert on_the_right.decisions[0].twist == (0, 0, 1)
    assert on_the_left.outcome.success and on_the_right.outcome.success


def test_it_leaves_a_spot_from_which_the_target_is_hidden():
    rollout = roll_out(None, rooms.world(start=(-1, 0, math.pi), barrier=rooms.BARRIER), "diff", 60)
    assert rollout.outcome.success
    assert all(decision.twist.linear_x == 0 for decision in rollout.decisions[:15])
