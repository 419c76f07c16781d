import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mobile_vla import Body, Camera, Intrinsics, Pose, Twist
from mobile_vla.core.motion import wrap_angle
from mobile_vla.policies.navigator.mapping.grid import CELL_M, MOST_CLEARANCE_M, Grid, Layer, clearance_of, to_map
from mobile_vla.policies.navigator.mapping.localisation import Localiser
from mobile_vla.policies.navigator.mapping.readings import floor_edge, read_depth, read_scan
from mobile_vla.policies.navigator.perception.optics import optics_of
from mobile_vla.policies.navigator.planning.routes import Routes
from tests.policies.navigator.truth import percept_of

SIZE = (168, 224)


def depth_of(camera, wall_m, step=None):
    """A floor, and a wall across the way. `step` is (from, to, height): a part of the floor at another level."""
    rays = camera.rays(*SIZE, 4 / 3)
    with np.errstate(divide="ignore"):
        floor = np.where(rays[..., 2] < 0, camera.height_m / -rays[..., 2], np.inf)
        if step:
            level = floor * (camera.height_m - step[2]) / camera.height_m
            ahead = rays[..., 0] * (level if step[2] > 0 else floor)
            floor = np.where((ahead > step[0]) & (ahead < step[1]), level, floor)
    return np.minimum(floor, wall_m / rays[..., 0]).astype(np.float32)


def scan_of(pose, half=(3.0, 2.0)):
    """In an empty room."""
    bearings = np.linspace(-math.pi, math.pi, 360, endpoint=False) + 0.001
    ways = np.stack([np.cos(bearings + pose.yaw), np.sin(bearings + pose.yaw)], axis=1)
    ranges = ((np.sign(ways) * half - pose[:2]) / ways).min(axis=1)
    return ranges[:, None] * np.stack([np.cos(bearings), np.sin(bearings)], axis=1)


@given(st.floats(0.2, 1.2), st.floats(60, 110), st.floats(15, 25), st.floats(1.7, 2.2))
def test_the_edge_of_the_floor_gives_the_distance_of_a_wall(height, fov, pitch, wall_m):
    camera = Camera(fov_deg=fov, height_m=height, pitch_deg=pitch)
    edge = floor_edge(
        percept_of(np.zeros((*SIZE, 3), np.uint8), depth_of(camera, wall_m), optics_of(camera, 4 / 3, SIZE))
    )
    ahead = np.abs(edge.fan.bearings) < 0.3
    assert edge.hit[ahead].all()
    assert edge.fan.at(edge.ranges)[ahead, 0] == pytest.approx(wall_m, rel=0.1 + 0.04 / height)


@given(st.floats(0.2, 1.0), st.floats(-3, 3))
def test_a_wrong_tilt_does_not_turn_the_floor_of_a_depth_image_into_obstacles(height, error):
    true, told = (Camera(fov_deg=80, height_m=height, pitch_deg=20 + off) for off in (0, error))
    hits = read_depth(depth_of(true, 3.0)[::2, ::2], optics_of(told, 4 / 3, SIZE), 0.6).hits
    assert hits[:, 0].min() == pytest.approx(3.0, abs=0.15)


@pytest.mark.parametrize(("level", "nearest_m"), [(0.08, 1.0), (-0.2, 1.0), (0.01, 3.0)])
def test_a_low_obstacle_and_a_drop_stop_the_way_and_a_rug_does_not(level, nearest_m):
    camera = Camera(fov_deg=80, height_m=0.5, pitch_deg=20)
    reading = read_depth(depth_of(camera, 3.0, (1.0, 1.4, level))[::2, ::2], optics_of(camera, 4 / 3, SIZE), 0.6)
    assert reading.hits[:, 0].min() == pytest.approx(nearest_m, abs=0.08)


def test_an_obstacle_is_kept_while_it_is_below_the_picture_and_cleared_when_it_is_seen_to_have_gone():
    camera = Camera(fov_deg=60, height_m=0.8, pitch_deg=20)
    optics, grid = optics_of(camera, 4 / 3, SIZE), Grid()

    def look(x, step):
        for _ in range(6):
            grid.advance(Pose(x), 0.18)
            grid.integrate(Layer.DEPTH, read_depth(depth_of(camera, 4.0 - x, step)[::2, ::2], optics, 0.6), Pose(x))
        left, right = grid.cell([(1.4, -0.1), (1.9, 0.1)])
        return grid.obstacles()[left[0] : right[0], left[1] : right[1]].any()

    assert look(0.0, (1.5, 1.7, 0.1))
    assert look(1.1, None)
    assert not look(0.0, None)


@given(st.integers(0, 1000))
def test_clearance_is_the_euclidean_distance_transform(seed):
    obstacles = np.pad(np.random.default_rng(seed).random((30, 40)) < 0.02, 15)
    obstacles[20, 20] = True
    expected = np.minimum(ndimage.distance_transform_edt(~obstacles) * CELL_M, MOST_CLEARANCE_M)
    assert clearance_of(obstacles) == pytest.approx(expected, abs=1e-5)


@given(st.floats(-30, 30), st.floats(-30, 30))
def test_the_grid_keeps_its_obstacles_in_place_as_it_grows(x, y):
    grid = Grid()
    grid.advance(Pose(), 0.18)
    grid.integrate(Layer.SCAN, read_scan(np.array([[2.01, 1.01]])), Pose())
    grid.advance(Pose(x, y), 0.01)
    assert grid.centre(np.argwhere(grid.obstacles())) == pytest.approx(np.array([[2.025, 1.025]]), abs=0.03)


def test_scan_matching_takes_out_most_of_the_drift():
    localiser, true, odometry = Localiser(), Pose(0, -1), Pose(0, -1)
    for _ in range(150):
        localiser.move_to(odometry)
        localiser.correct(read_scan(scan_of(true)))
        last = true
        true, odometry = true.advanced(Twist(0.4, 0, 0.4), 0.4), odometry.advanced(Twist(0.41, 0, 0.406), 0.4)
    assert abs(wrap_angle(localiser.odometry.yaw - last.yaw)) > 0.3
    assert abs(wrap_angle(localiser.pose.yaw - last.yaw)) < 0.03
    assert math.dist(localiser.pose[:2], last[:2]) < 0.08


@pytest.mark.parametrize(
    ("gap_m", "body", "passes"),
    [
        (0.6, Body(), True),
        (0.35, Body(), False),
        (0.7, Body(radius_m=0.4), False),
        (0.7, Body(radius_m=0.4, half_width_m=0.22), True),
    ],
)
def test_a_route_goes_through_a_gap_only_if_the_body_fits(gap_m, body, passes):
    grid, across = Grid(), np.arange(-3, 3, 0.02)
    grid.advance(Pose(), 0.18)
    wall = np.c_[np.ones_like(across), across][np.abs(across) > gap_m / 2]
    grid.integrate(Layer.SCAN, read_scan(wall), Pose())
    near, far = grid.cell([(-1, -2.5), (2.5, 2.5)])
    grid.known[near[0] : far[0], near[1] : far[1]] = True
    routes, goal = Routes(grid, Pose(), body), grid.cell((2.0, 0.0))
    assert np.isfinite(routes.costs[tuple(goal)]) == passes
    if passes:
        assert np.linalg.norm(routes.path_to(goal)[:, None] - wall, axis=2).min() > body.side_m


@pytest.mark.parametrize(
    "camera",
    [
        Camera(fov_deg=80, height_m=0.4, pitch_deg=15, roll_deg=180),
        Camera(fov_deg=80, height_m=0.4, pitch_deg=15, roll_deg=90),
        Camera(fov_deg=150, height_m=0.4, pitch_deg=15, distortion_model="equidistant"),
        Camera(
            intrinsics=Intrinsics(fx=400, fy=400, cx=330, cy=230, width=640, height=480),
            distortion=(-0.2, 0.05, 0.0, 0.0),
            height_m=0.4,
            pitch_deg=15,
        ),
    ],
)
def test_a_rolled_or_distorted_picture_is_rectified_so_that_a_spot_lies_on_its_own_ray(camera):
    spot, picture = np.array([1.0, 0.35, 0.0]), np.zeros((480, 640, 3), np.uint8)
    column, row = (camera.project(spot, 4 / 3)[0] * (640, 480)).astype(int)
    picture[row - 5 : row + 6, column - 5 : column + 6] = 255
    optics = optics_of(camera, 4 / 3, SIZE)
    ray = optics.rays[optics.rectified(picture)[::2, ::2, 0] > 100].mean(axis=0)
    assert optics.camera.roll_deg == 0
    assert optics.camera.position + ray * 0.4 / -ray[2] == pytest.approx(spot, abs=0.06)


@given(st.floats(-9, 9), st.floats(-9, 9), st.floats(-4, 4), st.floats(0, 3))
def test_a_point_ahead_is_where_driving_ahead_leads(x, y, yaw, metres):
    pose = Pose(x, y, yaw)
    assert to_map(np.array([[metres, 0.0]]), pose)[0] == pytest.approx(pose.advanced(Twist(metres), 1.0)[:2])


def test_a_jump_of_the_odometry_is_not_believed():
    localiser = Localiser()
    for x in (0.0, 0.2, 1000.0, 1000.2):
        localiser.move_to(Pose(x), Twist(0.5), 0.4)
    assert localiser.pose == pytest.approx((0.6, 0, 0))
