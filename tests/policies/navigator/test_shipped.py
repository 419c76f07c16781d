"""The shipped weights, on other people's scenes and pictures."""

from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

import mobile_vla
from mobile_vla.control.profiles import load_profile
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.hardware import Camera
from mobile_vla.sim.rigging import Rigging
from tests.sim import flat


@pytest.fixture(scope="module")
def navigator():
    return mobile_vla.load_policy("navigator")


BASES = pytest.mark.parametrize(("sensors", "robot"), [("rgb", "diff"), ("scan", "omni"), ("depth", "go2")])


def assert_arrives_in_the_shared_house(navigator, recordings, start, goal, sensors, robot):
    camera = Camera(0.4, np.radians(5), np.radians(80), (210, 280), False)
    world = flat.world(recordings / "scenes/aws_small_house", start, goal, camera=camera)
    world = Rigging(sensors).apply(replace(world, motors=replace(world.motors, delay_s=0.1)))
    outcome = roll_out(navigator, world, robot, 180, profile=load_profile(robot)).outcome
    assert outcome.ending == "arrived"
    assert outcome.shortest_m > 2


@BASES
def test_it_drives_to_the_refrigerator_through_the_control_loop(navigator, recordings, sensors, robot):
    assert_arrives_in_the_shared_house(navigator, recordings, (4.2, -1.5, 0.3), "refrigerator", sensors, robot)


@BASES
@pytest.mark.xfail(reason="It often stops at something else on the way, and takes that for the bed.")
def test_it_drives_to_the_bed_in_another_room(navigator, recordings, sensors, robot):
    assert_arrives_in_the_shared_house(navigator, recordings, (-0.5, 0.8, 1.57), "bed", sensors, robot)


def test_in_a_real_picture_it_sees_the_sofa_and_the_floor_and_no_toilet(navigator, recordings):
    rgb = np.asarray(PIL.Image.open(sorted((recordings / "indoor_walk/images").iterdir())[32]))
    context = mobile_vla.Context(camera=mobile_vla.Camera(fov_deg=57, height_m=1.6, pitch_deg=22))
    sofa, toilet = (navigator.start(f"go to the {name}").step(rgb, context) for name in ("sofa", "toilet"))
    rows, columns = sofa.floor.shape
    on_the_sofa, on_the_carpet = (int(0.55 * rows), int(0.47 * columns)), (int(0.9 * rows), int(0.3 * columns))
    assert sofa.grounding[on_the_sofa] > 0.5 and sofa.grounding[on_the_carpet] == 0
    assert sofa.floor[on_the_carpet] > 0.5 > sofa.floor[on_the_sofa]
    assert toilet.grounding.max() < 0.1
