import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.motion import STOP, Twist
from mobile_vla.core.policy import Decision
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.hardware import draw_drifting_motors
from mobile_vla.sim.rigging import Rigging
from mobile_vla.sim.scenes.movers import Mover
from mobile_vla.sim.scenes.suite import SceneSuite, with_movers
from mobile_vla.sim.trial import Trial
from tests.fakes import ScriptedPolicy, steady
from tests.sim import flat, rooms

ARRIVED = ScriptedPolicy(lambda *_: Decision(STOP, 0.4, done=True))


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return flat.write_mjcf(tmp_path_factory.mktemp("flat"))


@given(st.floats(0.05, 7.95), st.floats(0.05, 3.95))
def test_clearance_is_the_distance_to_whatever_is_low_enough_to_touch(scene, x, y):
    solids = [box for name, box in flat.BOXES.items() if name not in ("floor", "rug", "shelf")]
    exact = min(math.dist((x, y), np.clip((x, y), low[:2], high[:2])) for low, high, _ in solids)
    if exact > 0.03:
        assert flat.world(scene, (2, 2, 0)).room.clearance(x, y) == pytest.approx(exact, abs=0.015)


def test_there_is_no_driving_where_there_is_no_floor(tmp_path):
    boxes = flat.BOXES | {"floor": ((0, 0, -0.1), (7, 4, 0), flat.GREY)}
    rollout = roll_out(steady(0.5, 0, 0), flat.world(flat.write_mjcf(tmp_path, boxes=boxes), (6, 3, 0)), "diff", 9)
    assert rollout.outcome.ending == "collision" and rollout.poses[-1].x == pytest.approx(6.83, abs=0.04)


@pytest.mark.parametrize(
    ("place", "goal", "ending"),
    [
        ((5.8, 1), "sofa", "arrived"),
        ((5.9, 1), "sofa", "stopped short"),
        ((3.6, 1), "sofa", "stopped short"),
        ((1.2, 0.5), "sofa", "wrong object"),
        ((1.2, 0.5), "fridge", "arrived"),
        ((6.2, 1), "table", "arrived"),
        ((2, 2), "piano", "false arrival"),
    ],
)
def test_arriving_is_being_within_a_metre_over_a_table_but_not_through_a_wall(scene, place, goal, ending):
    assert roll_out(ARRIVED, flat.world(scene, (*place, 0), goal), "diff", 5).outcome.ending == ending


def test_the_shortest_way_goes_through_the_doorway(scene):
    outcome = roll_out(ARRIVED, flat.world(scene, (3, 0.5, 0)), "diff", 5).outcome
    # Up to the partition's end, half round it at the base's radius, and down to a metre from the sofa.
    assert outcome.shortest_m == pytest.approx(2.67 + 0.5 + 0.1 + 0.2, rel=0.05)


@pytest.mark.parametrize("robot", ["diff", "go2"])
def test_the_expert_arrives(scene, robot):
    assert roll_out(None, flat.world(scene, (2, 2, 3)), robot, 60).outcome.success


@pytest.mark.parametrize("sensors", ["rgb", "scan", "depth"])
@pytest.mark.parametrize("meshes", [True, False])
def test_the_sensors_that_were_asked_for_measure_the_wall_ahead(scene, sensors, meshes):
    simple = replace(rooms.world(rooms.ball(-2, -2), start=(1, 0, 0)), camera=flat.LEVEL_CAMERA)
    world = Rigging(sensors).apply(flat.world(scene, (1.95, 1.5, 0)) if meshes else simple)
    trial = Trial(SimulatedBase(world, "diff"), 9)
    context = trial.context(trial.base.observe())
    assert (context.camera.height_m, context.camera.fov_deg, context.body.radius_m) == (0.5, 90, 0.18)
    assert (context.scan is not None, context.depth is not None) == (sensors == "scan", sensors == "depth")
    if sensors == "scan":
        ahead = context.scan[(np.abs(context.scan[:, 1]) < 0.6) & (context.scan[:, 0] > 0), 0]
        assert np.median(ahead) == pytest.approx(2, abs=0.03) and ahead.std() > 0.005 and len(context.scan) < 360
        assert trial.base.vitals().scan.points is context.scan
    if sensors == "depth":
        wall = context.depth[31:38, 20:60]
        assert context.depth.shape == (60, 80) and (context.depth[31:] == 0).any()
        assert np.median(wall[wall > 0]) == pytest.approx(2, abs=0.04) and wall[wall > 0].std() > 0.005


def test_odometry_drifts_by_about_two_percent_of_distance(scene):
    for seed in range(5):
        motors = draw_drifting_motors(np.random.default_rng(seed))
        base = SimulatedBase(flat.world(scene, (1, 3.5, 0), motors=replace(motors, noise=0)), "diff")
        base.move(Twist(0.4, 0, 0))
        base.wait(10)
        assert 0.01 <= abs(base.odometry.x / (base.pose.x - 1) - 1) <= 0.03


def test_a_change_of_camera_keeps_the_episode_and_a_tilt_error_keeps_the_picture(scene):
    world = SceneSuite.of([scene]).world("evaluation", 0, 3)
    high = Rigging(camera_height_m=1.2, camera_fov_deg=60).apply(world)
    assert replace(high, camera=world.camera) == world and high.camera.pitch < high.camera.vertical_fov / 2
    true, misled = (SimulatedBase(Rigging(tilt_error_deg=error).apply(world), "diff").observe() for error in (0, 3))
    assert (true.rgb == misled.rgb).all() and misled.camera.pitch_deg == pytest.approx(true.camera.pitch_deg + 3)


@pytest.mark.parametrize("sensors", ["scan", "depth"])
def test_a_mover_is_seen_while_it_is_there(scene, sensors):
    visitor = Mover(((1, 3.15, 1.5), (2, 3.15, 1.5)), rgb=(250, 0, 250), vanishes=True)
    base = SimulatedBase(with_movers(flat.world(scene, (1.95, 1.5, 0), sensors=sensors), visitor), "diff")
    for there, wait_s in [(False, 0.5), (True, 1), (False, 1)]:
        base.wait(wait_s)
        seen = base.observe()
        if sensors == "scan":
            ahead = seen.scan[(np.abs(seen.scan[:, 1]) < 0.18) & (seen.scan[:, 0] > 0), 0]
        else:
            ahead = seen.depth[10:35, 35:45]
        assert np.median(ahead) == pytest.approx(1 if there else 2, abs=0.06)
        assert (seen.rgb[30, 40, 1] == 0) == there


def test_a_mover_in_the_doorway_is_hit_unless_the_robot_waits(scene):
    world = with_movers(flat.world(scene, (2, 3.5, 0)), Mover(((12, 4, 3.5), (16, 7, 3.5))))
    assert roll_out(steady(0.5, 0, 0), world, "diff", 5).outcome.ending == "collision"
    waited = roll_out(None, world, "diff", 60).outcome
    assert waited.success and waited.duration_s > 12
