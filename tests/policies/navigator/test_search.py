"""The whole navigator in closed loop, with true perception."""

import math
from dataclasses import replace

import numpy as np
import pytest

import mobile_vla
from mobile_vla import Body, Camera, Context
from mobile_vla.sim.hardware import Motors
from mobile_vla.sim.scenes.movers import Mover
from mobile_vla.sim.scenes.suite import with_movers
from tests.policies.navigator.truth import Run
from tests.sim import flat

CAMERA = replace(flat.LEVEL_CAMERA, pitch=0.25, image_size=(120, 160))
BESIDE_THE_PARTITION = (3.0, 1.0, 0.0)
"""The sofa is a metre ahead, behind the wall."""


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return flat.write_mjcf(tmp_path_factory.mktemp("flat"))


@pytest.fixture
def world(scene):
    return flat.world(scene, BESIDE_THE_PARTITION, camera=CAMERA, motors=Motors(0.9, 1.1, 0.05, 0.12))


@pytest.mark.parametrize("sensors", ["rgb", "scan", "depth"])
def test_it_finds_a_goal_in_another_room_and_stops_facing_it(world, sensors):
    run = Run(world, sensors)
    last = run.drive(run.policy.start("go to the couch"))[-1]
    assert last.done and not run.base.touched
    assert run.gap("sofa") <= 1.0
    assert abs(run.base.pose.bearing_to(4.45, 1.0)) < math.radians(45)
    assert [each.state for each in last.map.candidates].count("confirmed") >= 1


@pytest.mark.parametrize("instruction", ["find the toilet", "go to the green sofa", "go to the harp"])
def test_it_searches_both_rooms_and_then_says_that_a_thing_is_not_there(world, instruction):
    run = Run(world, "depth")
    last = run.drive(run.policy.start(instruction), steps=700)[-1]
    assert last.gave_up and not run.base.touched
    assert f"found no {instruction.split('the ')[1]}" in last.label
    assert max(pose.x for pose in run.base.path) > 4.2


def test_a_map_that_is_handed_on_leads_straight_back(world):
    run = Run(replace(world, start=mobile_vla.Pose(2.0, 2.0, math.pi)), "depth")
    first = run.policy.start("go to the sofa")
    assert run.drive(first)[-1].done
    decisions = run.drive(run.policy.start("go to the fridge", map=first.map))
    assert decisions[-1].done and run.gap("refrigerator") <= 1.0
    assert not any(each.label.startswith("searching") for each in decisions)


def test_without_odometry_it_counts_its_own_commands(scene):
    run = Run(flat.world(scene, BESIDE_THE_PARTITION, camera=CAMERA), "scan")
    assert run.drive(run.policy.start("go to the sofa"), odometry=None)[-1].done
    assert run.gap("sofa") <= 1.0 and not run.base.touched


@pytest.mark.parametrize("sensors", ["rgb", "depth"])
def test_it_goes_through_a_doorway_once_the_person_in_it_has_left(world, sensors):
    run = Run(with_movers(world, Mover(((0, 4.0, 3.5), (30, 4.0, 3.5)), (0.5, 0.6, 1.7), (90, 90, 90), True)), sensors)
    assert run.drive(run.policy.start("go to the sofa"))[-1].done
    assert run.base.now() > 30 and run.gap("sofa") <= 1.0 and not run.base.touched


def test_it_does_not_try_a_doorway_that_is_narrower_than_its_body(world):
    run = Run(world, "depth")
    assert run.drive(run.policy.start("go to the sofa"), steps=700, body=Body(radius_m=0.5))[-1].gave_up
    assert max(pose.x for pose in run.base.path) < 3.95


def test_when_it_is_held_it_backs_out(world):
    run = Run(replace(world, start=mobile_vla.Pose(7.0, 3.0, -2.5)), "depth")
    session = run.policy.start("go to the sofa")
    assert run.drive(session, steps=3)[-1].twist.linear_x > 0
    assert any(each.twist.linear_x < 0 for each in run.drive(session, steps=8, held=lambda: True))


def test_recognition_that_never_answers_stops_neither_steps_nor_obstacle_sensing_and_gives_no_arrival(world):
    run = Run(replace(world, start=mobile_vla.Pose(7.0, 3.0, -2.5)), "depth")
    run.recogniser.hangs = True
    decisions = run.drive(run.policy.start("go to the sofa"), steps=60, real_time=True)
    assert len(decisions) == 60 and run.base.travelled_m() > 0.5 and not run.base.touched


def test_stop_needs_no_camera_and_anything_else_does(world):
    policy, frame = Run(world).policy, np.zeros((48, 64, 3), np.uint8)
    assert policy.start("stop").step(frame).done
    with pytest.raises(mobile_vla.MobileVLAError, match="needs to know the camera"):
        policy.start("go to the sofa").step(frame)
    for sentence in ("go to the sofa then find the fridge", "I am on the sofa, find the fridge", "the sofa or the bed"):
        with pytest.raises(mobile_vla.MobileVLAError, match="one thing at a time"):
            policy.start(sentence)
    with pytest.raises(mobile_vla.MobileVLAError, match=r"is `session\.map`"):
        policy.start("go to the sofa", map=frame)
    with pytest.raises(mobile_vla.MobileVLAError, match="names no thing"):
        policy.start("hello there")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"depth": np.ones((64, 48))}, "do not show the same view"),
        ({"body": Body(radius_m=0.9)}, "this one is wider"),
        ({"odometry": (0, 0, 0)}, "must be a mobile_vla.Pose"),
        ({"camera": {"fov_deg": 80}}, "must be a mobile_vla.Camera"),
        ({"depth": -np.linspace(1, 3, 48 * 64).reshape(48, 64)}, "is negative"),
        ({"scan": np.ones(360)}, r"must be \(N, 2\)"),
        ({"odometry": mobile_vla.Pose(math.nan, 0, 0)}, "not finite"),
        ({"camera": Camera(fov_deg=80, height_m=0.4, yaw_deg=90)}, "must see ahead"),
        ({"camera": Camera(fov_deg=60, height_m=1.0, pitch_deg=-30)}, "floor"),
    ],
)
def test_a_bad_context_is_refused_and_changes_nothing(world, fault, message):
    runs = Run(world), Run(world)
    sessions = [run.policy.start("go to the sofa") for run in runs]
    with pytest.raises(mobile_vla.MobileVLAError, match=message):
        sessions[0].step(
            np.zeros((48, 64, 3), np.uint8), replace(Context(camera=Camera(fov_deg=80, height_m=0.4)), **fault)
        )
    troubled, plain = ([each.twist for each in run.drive(x, steps=12)] for run, x in zip(runs, sessions, strict=True))
    assert troubled == plain
