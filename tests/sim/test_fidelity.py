import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.fidelity import evenly_spaced, ndtw
from mobile_vla.sim.suites import Suite
from tests.fakes import ARRIVED, ScriptedPolicy
from tests.sim import rooms

POINTS = st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 3)), min_size=1, max_size=7)


def test_cases_worked_out_on_paper():
    line = [(0, 0), (1, 0), (2, 0)]
    assert ndtw(line, line, 1) == 1
    assert ndtw([(x, 0.5) for x, _ in line], line, 1) == pytest.approx(math.exp(-0.5))
    assert ndtw([(0, 0)], line, 3) == pytest.approx(math.exp(-(0 + 1 + 2) / (3 * 3)))
    assert ndtw(line[::-1], line, 1) == pytest.approx(math.exp(-(2 + 0 + 2) / 3))


@given(POINTS, POINTS)
def test_it_agrees_with_the_recursive_definition(path, reference):
    @cache
    def warp(i, j):
        if i < 0 or j < 0:
            return 0 if i == j else math.inf
        return math.dist(path[i], reference[j]) + min(warp(i - 1, j), warp(i, j - 1), warp(i - 1, j - 1))

    expected = math.exp(-warp(len(path) - 1, len(reference) - 1) / (2 * len(reference)))
    assert ndtw(path, reference, 2) == pytest.approx(expected)


def test_pace_and_standing_still_do_not_count():
    expected = [(0, 0), (0.25, 0), (0.5, 0), (0.5, 0.25)]
    assert evenly_spaced([(0, 0), (0, 0), (0.1, 0), (0.5, 0), (0.5, 0.25)]) == pytest.approx(np.array(expected))


def test_driving_past_the_target_is_an_oracle_success_and_no_success():
    world = rooms.world(rooms.ball(0, 0.8), start=(-2, 0, 0))
    passing = ScriptedPolicy(lambda step, *_: (0.5, 0, 0) if step < 20 else ARRIVED)
    rollout, radius = roll_out(passing, world, "diff", 60), world.target.footprint.radius
    assert rollout.outcome.came_near and not rollout.outcome.success
    assert rollout.outcome.distance_m == pytest.approx(math.hypot(2, 0.8) - radius, rel=0.04)


def test_standing_still_is_never_near():
    summary = evaluate_suite(ScriptedPolicy(lambda *_: ARRIVED), Suite.named("routes"), episodes=3).summary
    assert (summary.oracle_success_rate, summary.spl) == (0, 0)
    assert 5 <= summary.navigation_error_m <= 15 and summary.ndtw < 0.25
