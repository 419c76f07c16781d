import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mobile_vla import Camera, Intrinsics, MobileVLAError

LENS = Intrinsics(fx=420, fy=415, cx=310, cy=250, width=640, height=480)
mounts = st.fixed_dictionaries(
    {
        "height_m": st.floats(0.03, 2.5),
        "pitch_deg": st.floats(-45, 75),
        "yaw_deg": st.floats(-180, 180),
        "roll_deg": st.floats(-180, 180),
        "ahead_m": st.floats(-1, 1),
        "left_m": st.floats(-1, 1),
    }
)


def optical_axes(mount):
    """By ROS's roll, pitch and yaw of a camera link, and its fixed turn to the optical frame."""
    link = Rotation.from_euler("xyz", [mount["roll_deg"], mount["pitch_deg"], mount["yaw_deg"]], degrees=True)
    return (link * Rotation.from_euler("xyz", [-90, 0, -90], degrees=True)).as_matrix()


@given(mounts, st.floats(20, 170), st.floats(0.4, 2.5), st.floats(0.2, 20))
def test_a_point_on_a_pixels_ray_projects_to_that_pixel(mount, fov_deg, aspect, depth_m):
    camera = Camera(fov_deg=fov_deg, **mount)
    places, depths = camera.project(camera.position + depth_m * camera.rays(3, 4, aspect), aspect)
    assert places[..., 0] == pytest.approx(np.tile([1, 3, 5, 7], (3, 1)) / 8, abs=1e-4)
    assert places[..., 1] == pytest.approx(np.tile([[1], [3], [5]], (1, 4)) / 6, abs=1e-4)
    assert depths == pytest.approx(np.full((3, 4), depth_m), rel=1e-4)


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
@given(mounts, st.lists(st.floats(-1, 1), min_size=5, max_size=5))
def test_projection_agrees_with_opencv(model, mount, shares):
    scales = (0.15, 0.04, 0.005, 0.005, 0.01) if model == "plumb_bob" else (0.1, 0.03, 0.01, 0.003)
    distortion = np.array(scales) * shares[: len(scales)]
    camera = Camera(intrinsics=LENS, distortion=tuple(distortion), distortion_model=model, **mount)
    rng = np.random.default_rng(0)
    optical = np.c_[rng.uniform(-0.7, 0.7, (20, 2)), np.ones(20)] * rng.uniform(0.3, 8, (20, 1))
    points = optical @ optical_axes(mount).T + [mount["ahead_m"], mount["left_m"], mount["height_m"]]
    matrix = np.array([[LENS.fx, 0, LENS.cx], [0, LENS.fy, LENS.cy], [0, 0, 1]])
    project = cv2.projectPoints if model == "plumb_bob" else cv2.fisheye.projectPoints
    expected = project(optical[None], np.zeros(3), np.zeros(3), matrix, distortion)[0].reshape(-1, 2)
    places, depths = camera.project(points, 4 / 3)
    assert places * (640, 480) - 0.5 == pytest.approx(expected, abs=1e-3)
    assert depths == pytest.approx(optical[:, 2])


@pytest.mark.parametrize(
    "lens",
    [{}, {"distortion_model": "equidistant"}, {"distortion": (-0.1, 0.01, 0, 0)}],
    ids=["pinhole", "fisheye", "barrel"],
)
@given(st.floats(20, 110))
def test_the_field_of_view_reaches_the_pictures_edge(lens, fov_deg):
    camera = Camera(fov_deg=fov_deg, height_m=0.4, **lens)
    half = math.radians(fov_deg / 2)
    assert camera.project(np.array([math.cos(half), math.sin(half), 0.4]), 4 / 3)[0] == pytest.approx(
        (0, 0.5), abs=1e-6
    )


@given(st.floats(55, 89.9), st.floats(-0.15, -0.02))
def test_barrel_distortion_does_not_fold_what_is_out_of_view_into_the_picture(bearing_deg, k1):
    camera, bearing = Camera(intrinsics=LENS, height_m=0.4, distortion=(k1, 0, 0, 0)), math.radians(bearing_deg)
    assert camera.project(np.array([math.cos(bearing), math.sin(bearing), 0.4]), 4 / 3)[0][0] < 0


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"fov_deg": 1.4}, "1.4 degrees across"),
        ({"fov_deg": 180}, "20 to 170"),
        ({"fov_deg": math.nan}, "fov_deg"),
        ({"fov_deg": None}, "either fov_deg or intrinsics"),
        ({"intrinsics": LENS}, "either fov_deg or intrinsics"),
        ({"height_m": 40}, "height_m"),
        ({"height_m": 0}, "height_m"),
        ({"pitch_deg": 90}, "pitch_deg"),
        ({"pitch": 5}, "Did you mean 'pitch_deg'"),
        ({"distortion": (0.1, 0.2)}, "5 coefficients"),
        ({"distortion": (-3, 0, 0, 0)}, "folds the picture"),
        ({"fov_deg": None, "intrinsics": LENS, "distortion": (-3, 0, 0, 0)}, "folds the picture"),
        ({"fov_deg": None, "intrinsics": LENS.model_dump() | {"cx": 700}}, "principal point"),
        ({"fov_deg": None, "intrinsics": LENS.model_dump() | {"fx": 3.6, "fy": 3.6}}, "degrees across"),
        ({"fov_deg": None, "intrinsics": LENS.model_dump() | {"fy": 3.6}}, "fx and fy"),
        ({"fov_deg": None, "intrinsics": LENS.model_dump() | {"fx": 0}}, "fx: Input"),
    ],
)
def test_an_impossible_camera_gets_one_clear_message(values, cause):
    with pytest.raises(MobileVLAError, match=cause) as caught:
        Camera(**{"fov_deg": 80, "height_m": 0.4} | values)
    assert "\n" not in str(caught.value) and ".." not in str(caught.value)


def test_a_calibration_holds_at_another_resolution_but_not_for_another_shape():
    camera = Camera(intrinsics=LENS, height_m=0.4)
    assert camera.rays(24, 32, 320 / 240).shape == (24, 32, 3)
    with pytest.raises(MobileVLAError, match="640x480"):
        camera.rays(24, 32, 1280 / 720)
