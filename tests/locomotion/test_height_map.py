import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mobile_vla.core.errors import InputError
from mobile_vla.locomotion import lidar
from mobile_vla.locomotion.go2 import GO2
from mobile_vla.locomotion.height_map import HeightMap
from mobile_vla.locomotion.rig import build_rig
from mobile_vla.locomotion.walking import Walking

HERE = np.zeros(3), np.eye(3)


def height_at(height_map, x, y):
    return float(height_map.heights(np.array(x), np.array(y)))


def test_a_cell_takes_the_lowest_of_a_scan_and_then_the_highest_of_five():
    height_map = HeightMap(0.0)
    height_map.add(np.array([[0.31, 0.01, 0.5], [0.32, 0.02, 0.08]]), *HERE)
    heights = [height_at(height_map, 0.33, 0.03)]
    for _ in range(5):
        height_map.add(np.array([[0.31, 0.01, -0.4]]), *HERE)
        heights.append(height_at(height_map, 0.33, 0.03))
    assert heights == [0.08] * 5 + [-0.4]


@given(st.floats(-3, 3), st.floats(-0.6, 0.6), st.floats(-0.5, 0.5), st.floats(-50, 50))
def test_a_step_stays_where_it_is_however_the_sensor_moves(yaw, pitch, walked, far):
    x, y = np.mgrid[-0.5:0.5:0.02, -0.5:0.5:0.02].reshape(2, -1)
    ground = np.column_stack([far + x, y, 0.08 * (x > 0.1)])
    position, rotation = np.array([far, 0, 0.3]), Rotation.from_euler("ZY", (yaw, pitch)).as_matrix()
    height_map = HeightMap(0.0)
    height_map.add((ground - position) @ rotation, position, rotation)
    for _ in range(6):
        height_map.add(np.zeros((0, 3)), np.add(position, (walked, walked, 0)), np.eye(3))
    assert [height_at(height_map, far + ahead, 0) for ahead in (0, 0.2)] == pytest.approx([0, 0.08], abs=1e-9)


def test_a_real_cloud_with_gaps_and_invalid_returns_leaves_no_empty_cell():
    height_map, around = HeightMap(-0.3), np.mgrid[-2:2:0.1, -2:2:0.1]
    height_map.add(np.float32([[np.nan] * 3, [np.inf, 0, 0]]), *HERE)
    assert (height_map.heights(*around) == -0.3).all()
    height_map.add(np.float32([[0.9, 0, -0.25], [-0.5, 0, -0.5], [1e30, 0, 0]]), *HERE)
    heights = height_map.heights(*around)
    assert (heights[:20] == -0.5).all() and (heights[25:] == -0.25).all()
    with pytest.raises(InputError, match=r"\(N, 3\)"):
        height_map.add(np.zeros((3, 7)), *HERE)


def test_the_lidars_returns_lie_on_the_true_ground():
    rng, rig = np.random.default_rng(0), build_rig(GO2, reach=3)
    walking, data = Walking(build_rig(GO2), 1, rng, varied=False), mujoco.MjData(rig.model)
    walking.start(0, "steps", 1.0)
    walking.physics.pose_for_viewing(0, rig, data)
    cloud = lidar.scan(rig, data, rng)
    x, y, z = (cloud.points @ cloud.rotation.T + cloud.position).T
    truth = walking.physics.ground.height(x[None], y[None])[0]
    assert len(z) > 1000 and np.ptp(truth) > 0.07 and np.percentile(np.abs(z - truth), 90) < 0.03


def test_lists_will_do_and_a_quaternion_is_refused():
    ground = HeightMap(0.0)
    ground.add([[0.5, 0.0, -0.2]], [0, 0, 0.3], np.eye(3).tolist())
    assert ground.heights([0.5], [0.0]) == pytest.approx([0.1])
    with pytest.raises(InputError, match="rotation matrix"):
        ground.add([[0.5, 0.0, -0.2]], [0, 0, 0.3], [1, 0, 0, 0])
