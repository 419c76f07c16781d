import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.core.ros_images import depth_of
from mobile_vla.core.sensors import checked_depth, checked_scan

FRAME = (48, 64, 3)


@pytest.mark.parametrize(
    "depth",
    [
        np.full((48, 64), 1.5),
        np.full((48, 64), 1500, np.uint16),
        np.full((48, 64), 1500.0, np.float32),
        np.full((48, 64, 1), 1.5, np.float16),
        np.full((24, 32), 1500, np.int32),
        np.full((16, 21), 1.5),
    ],
)
def test_depth_comes_out_in_metres_whatever_its_unit_and_resolution(depth):
    before, metres = depth.copy(), checked_depth(depth, FRAME)
    assert metres.dtype == np.float32 and metres.shape == depth.shape[:2] and (metres == 1.5).all()
    assert np.array_equal(depth, before)


def test_what_is_no_reading_becomes_zero():
    assert checked_depth([[np.nan, np.inf, -1, 2]] * 3, FRAME)[0].tolist() == [0, 0, 0, 2]
    assert checked_depth(np.array([[0, 65535, 65535, 2000]] * 3, np.uint16), FRAME)[0].tolist() == [0, 0, 0, 2]
    assert not checked_depth(np.full((48, 64), np.nan), FRAME).any()


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.ones((64, 48)), "48x64 and the frame is 64x48"),
        (np.ones((36, 64)), "same view"),
        (np.ones((48, 64, 3)), "one distance for each pixel"),
        (np.ones((0, 0)), "one distance for each pixel"),
        (np.full((48, 64), 200, np.uint8), "picture of depth"),
        (np.full((48, 64), 2), "integers read as millimetres"),
        (np.full((48, 64), 0.002), "no camera measures"),
        ("depth.png", "array of numbers"),
    ],
)
def test_depth_that_cannot_be_used_says_why(depth, cause):
    with pytest.raises(InputError, match=cause):
        checked_depth(depth, FRAME)


def test_a_scan_keeps_only_its_readings():
    points = checked_scan([[1, 2], [np.nan, 1], [np.inf, np.inf], [0, 0], [-3, 0]])
    assert points.dtype == np.float32 and points.tolist() == [[1, 2], [-3, 0]]
    assert checked_scan([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        (np.ones(360), "From ranges"),
        (np.ones((2, 360)), r"\(N, 2\)"),
        (np.full((9, 2), 1500), "not in metres"),
        ([[1, 2], [3]], "array of numbers"),
    ],
)
def test_a_malformed_scan_says_why(scan, cause):
    with pytest.raises(InputError, match=cause):
        checked_scan(scan)


@pytest.mark.parametrize(
    ("encoding", "kind", "scale"), [("16UC1", "<u2", 1000), ("16UC1", ">u2", 1000), ("32FC1", "<f4", 1)]
)
def test_ros_depth_images_with_padded_rows_are_read_in_metres(encoding, kind, scale):
    rows = (np.array([[0.5, 0, 9], [2, 4, 9]]) * scale).astype(kind)
    message = SimpleNamespace(
        encoding=encoding, height=2, width=2, step=rows[0].nbytes, is_bigendian=kind[0] == ">", data=rows.tobytes()
    )
    assert depth_of(message).tolist() == [[0.5, 0], [2, 4]]


@pytest.mark.parametrize(("encoding", "values"), [("16UC1", [500, 0, 2000]), ("32FC1", [19000, 0, 4000])])
def test_ros_compressed_depth_is_read_in_metres(encoding, values):
    data = struct.pack("<iff", 0, 10_000, -1000) + cv2.imencode(".png", np.array([values], np.uint16))[1].tobytes()
    assert depth_of(SimpleNamespace(format=f"{encoding}; compressedDepth png", data=data)).tolist() == [[0.5, 0, 2]]
