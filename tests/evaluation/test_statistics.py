import numpy as np
import pytest

from mobile_vla.evaluation.statistics import paired_interval, success_interval


def test_wilsons_interval():
    centre, margin = (90 + 1.96**2 / 2) / 103.8416, 1.96 * np.sqrt(9 + 1.96**2 / 4) / 103.8416
    assert success_interval([True] * 90 + [False] * 10) == pytest.approx((centre - margin, centre + margin), abs=1e-4)


def test_the_paired_interval_covers_the_truth_95_times_in_100_and_gains_from_pairing():
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        difficulty = rng.random(200)
        low, high = paired_interval(difficulty < 0.6, difficulty < 0.5)
        covered.append(low <= 0.1 <= high and high - low < 0.13)
    assert 0.93 <= np.mean(covered) <= 0.98


def test_a_scene_asked_twice_with_the_same_result_counts_once():
    once, other = [True] * 90 + [False] * 10, [True, False] * 50
    twice, scenes = np.repeat(once, 2), np.repeat(range(100), 2)
    assert success_interval(twice, scenes) == pytest.approx(success_interval(once))
    assert paired_interval(twice, np.repeat(other, 2), scenes) == pytest.approx(paired_interval(once, other))
