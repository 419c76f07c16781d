import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.sim.scenes.grids import Grid

GRID = Grid((-2.0, -2.0), 0.05, (80, 80))
seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_a_triangle_marks_the_cells_that_it_enters_between_two_heights_and_no_others(seed):
    rng = np.random.default_rng(seed)
    triangle = rng.uniform((-1, -1, -0.3), (1, 1, 1), (3, 3)).astype(np.float32)
    a, b = np.meshgrid(*[np.linspace(0, 1, 250)] * 2)
    points = np.stack([a, b, 1 - a - b], axis=-1)[a + b <= 1] @ triangle
    marked = GRID.rasterised(triangle[None], 0.03, 0.6)

    def cells(low, high):
        return ((points[(points[:, 2] >= low) & (points[:, 2] <= high), :2] + 2) / 0.05).astype(int)

    assert marked[tuple(cells(0.031, 0.599).T)].all()
    nearby = np.zeros_like(marked)
    for shift in np.ndindex(3, 3):
        nearby[tuple((cells(0.02, 0.61) + shift - 1).T)] = True
    assert not (marked & ~nearby).any()


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(-math.pi, math.pi))
def test_a_ray_ends_on_the_wall_of_a_round_room(x, y, heading):
    cells = np.hypot(*GRID.centres()) > 1.7
    (reach,) = GRID.ranges(cells, x, y, np.array([heading]), 8.0)
    assert math.hypot(x + reach * math.cos(heading), y + reach * math.sin(heading)) == pytest.approx(1.71, abs=0.06)


@given(st.floats(-1.9, 1.9), st.floats(-1.9, 1.9))
def test_interpolation_is_exact_on_a_slope(x, y):
    along, across = GRID.centres()
    slope = (2 * along - across).astype(np.float32)
    assert GRID.interpolated(slope, x, y) == pytest.approx(2 * x - y, abs=1e-4)
    assert GRID.interpolated(slope, [x, x], y) == pytest.approx([2 * x - y] * 2, abs=1e-4)
