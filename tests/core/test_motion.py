import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from mobile_vla.core.motion import Pose, Twist, wrap_angle

small = st.floats(-2, 2)


@given(small, small, small, small, st.floats(0.01, 3))
def test_an_arc_agrees_with_numerical_integration(x, y, yaw_rate, yaw, duration):
    def rates(_, state):
        cos, sin = math.cos(state[2]), math.sin(state[2])
        return x * cos - y * sin, x * sin + y * cos, yaw_rate

    expected = solve_ivp(rates, (0, duration), (1, -1, yaw), rtol=1e-9, atol=1e-9).y[:, -1]
    pose = Pose(1, -1, yaw).advanced(Twist(x, y, yaw_rate), duration)
    assert pose[:2] == pytest.approx(expected[:2], abs=1e-5)
    assert math.cos(pose.yaw - expected[2]) == pytest.approx(1)


@given(small, small, small, small, st.floats(0.1, 1.5))
def test_the_twist_between_two_poses_is_the_one_that_was_driven(x, y, yaw_rate, yaw, duration):
    start, twist = Pose(1, -1, yaw), Twist(x, y, yaw_rate)
    assert start.twist_to(start.advanced(twist, duration), duration) == pytest.approx(twist, abs=1e-9)


@given(st.floats(-100, 100))
def test_wrapping_keeps_the_direction(angle):
    wrapped = wrap_angle(angle)
    assert abs(wrapped) <= math.pi
    assert math.cos(wrapped - angle) == pytest.approx(1)


def test_a_point_on_the_left_has_a_positive_bearing():
    assert Pose(1, 1, math.pi / 2).bearing_to(0, 1) == pytest.approx(math.pi / 2)
