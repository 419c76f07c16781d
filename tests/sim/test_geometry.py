import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.paths import DistanceField
from tests.sim import rooms

place, size = st.floats(-2.5, 2.5), st.floats(0, 0.6)


@given(place, place, st.floats(-4, 4), size, size, size, place, place)
def test_distance_is_that_to_the_nearest_point_of_the_shape(x, y, yaw, half_x, half_y, radius, px, py):
    grid = np.linspace(-half_x, half_x, 200)[:, None] + 1j * np.linspace(-half_y, half_y, 200)
    expected = np.abs(complex(x, y) + grid * np.exp(1j * yaw) - complex(px, py)).min() - radius
    assert Footprint(x, y, yaw, half_x, half_y, radius).distance(px, py) == pytest.approx(expected, abs=0.005)


@given(place, place)
def test_walkable_distance_in_the_open_is_the_straight_line_and_never_less(x, y):
    world = rooms.world()
    straight = max(math.dist((x, y), (2, 0)) - 0.2, 0)
    assert straight - 1e-6 <= DistanceField(world.room, world.target).distance(x, y) <= 1.03 * straight + 0.05


def test_walkable_distance_goes_round_a_barrier_on_the_side_that_is_open():
    world = rooms.world(barrier=rooms.BARRIER)

    def by_way_of(corner_y):
        return math.dist((-1, 1), (0, corner_y)) + math.dist((0, corner_y), (2, 0)) - 0.2

    assert DistanceField(world.room, world.target, "left").distance(-1, 1) == pytest.approx(by_way_of(0.68), rel=0.04)
    assert DistanceField(world.room, world.target, "right").distance(-1, 1) == pytest.approx(by_way_of(-0.68), rel=0.08)
