import math

import pytest

from mobile_vla.control.profiles import PROFILES, load_profile
from mobile_vla.core.errors import InputError
from mobile_vla.core.motion import Twist
from tests.fakes import steady

JOYSTICK = steady(0, 0, 0, units="joystick", limits=(1.15, 1.15, 0.25)).spec


def profile(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text)
    return load_profile(tmp_path / "robot.yaml")


def test_joystick_units_need_a_profile_that_says_what_they_mean(tmp_path):
    with pytest.raises(InputError, match="joystick"):
        PROFILES["omni"].check_suits(JOYSTICK)
    mine = profile(tmp_path, "profile: omni\njoystick: {metres_per_second: 0.2, radians_per_second: 2, yaw_sign: -1}")
    mine.check_suits(JOYSTICK)
    assert mine.translate(Twist(1, -0.5, 0.25), JOYSTICK) == (0.2, -0.1, -0.5)


def test_sideways_on_a_differential_base_is_refused_or_becomes_a_stated_turn(tmp_path):
    spec = steady(0, 0, 0, limits=(1, 1, 0)).spec
    with pytest.raises(InputError, match="sideways: steer"):
        PROFILES["burger"].check_suits(spec)
    steering = profile(tmp_path, "profile: burger\nsideways: steer")
    assert steering.translate(Twist(0.1, 0.1, 0), spec) == pytest.approx((0.1, 0, math.pi / 4))


def test_a_misspelt_key_suggests_the_right_one(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'max_speed'"):
        profile(tmp_path, "profile: burger\nmax_sped: 0.1")
