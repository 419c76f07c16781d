import json

import numpy as np
import PIL.Image
import pytest

from mobile_vla.core.motion import Twist
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.hardships import FACTORS
from mobile_vla.sim.suites import Suite

WORLD = Suite.named("objects").world("evaluation", 0, 1)


def under(factor, level):
    return SimulatedBase(FACTORS[factor].apply(WORLD, level), "diff")


def picture(factor, level):
    return under(factor, level).observe().rgb.astype(float)


def test_light_blur_and_noise_change_the_picture_by_their_level():
    usual, floor = picture("light", 1), np.s_[-20:]
    assert picture("light", 0.5)[floor].mean() / usual[floor].mean() == pytest.approx(0.5, abs=0.05)
    assert (picture("noise", 10) - usual).std() == pytest.approx(10, rel=0.1)
    assert abs(np.diff(picture("blur", 4), axis=0)).max() < abs(np.diff(usual, axis=0)).max() / 4


def test_a_dropped_frame_repeats_the_last_one():
    base, stamps = under("dropped", 0.75), set()
    for _ in range(100):
        stamps.add(base.observe().captured_at_s)
        base.wait(0.1)
    assert 15 <= len(stamps) <= 35


def test_latency_holds_a_command_back():
    base = under("latency", 0.8)
    base.move(Twist(0.5))
    base.wait(0.75)
    assert base.travelled_m() == 0
    base.wait(0.5)
    assert base.travelled_m() > 0.1


def test_a_sweep_scores_each_level_and_draws_them(cli):
    command = "eval", "expert", "--suite", "objects", "--episodes", 2
    result = json.loads(cli(*command, "--sweep", "height, fov", "--plot", "sweep.png", "--json").out)
    assert [each["factor"] for each in result["levels"]] == ["height"] * 3 + ["fov"] * 3
    assert all(each["lead"] == result["success_rate"] - each["success_rate"] for each in result["levels"])
    assert PIL.Image.open("sweep.png").width > 400
    assert "exists" in cli(*command, "--sweep", "fov", "--plot", "sweep.png").err
    assert "Did you mean 'light'" in cli(*command, "--sweep", "lihgt").err
