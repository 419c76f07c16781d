"""What the control loop tells a policy, and what its log keeps of that."""

import importlib.util
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from mobile_vla import Body, Decision, Pose, Twist, read_episodes
from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES, load_profile
from mobile_vla.control.run_log import run_logged
from mobile_vla.control.safety import EmergencyStop, Limits, blocked
from mobile_vla.core.errors import InputError
from mobile_vla.core.robot import Scan
from tests.fakes import FakeRobot, ScriptedPolicy, steady
from tests.mapping_policy import CAMERA, MappingPolicy


def profile_of(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text)
    return load_profile(tmp_path / "robot.yaml")


def robot_that_sees(**fields):
    robot = FakeRobot()
    plain = robot.observe
    robot.observe = lambda: replace(plain(), **fields)
    return robot


@pytest.mark.parametrize(
    ("text", "ahead_m"),
    [
        ("camera: {fov_deg: 90, height_m: 0.3}", 0.327),
        ("camera_ahead_m: 0.2\ncamera: {fov_deg: 90, height_m: 0.3}", 0.2),
        ("camera: {fov_deg: 90, height_m: 0.3, ahead_m: 0}", 0),
    ],
)
def test_the_cameras_place_has_one_value_however_it_is_given(tmp_path, text, ahead_m):
    profile = profile_of(tmp_path, f"profile: go2\n{text}")
    assert profile.camera_ahead_m == profile.camera.ahead_m == ahead_m


@pytest.mark.parametrize(
    ("text", "cause"), [("camera: {fov_deg: 90, height_m: 30}", "camera: height_m"), ("half_width_m: 1", "radius_m")]
)
def test_an_impossible_profile_names_its_file_and_key(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"robot\.yaml.*{cause}"):
        profile_of(tmp_path, f"profile: burger\n{text}")


def test_a_policy_that_needs_a_camera_is_refused_with_yaml_that_mends_it(tmp_path):
    robot = FakeRobot()
    with pytest.raises(InputError) as caught:
        ControlLoop(robot, MappingPolicy(), PROFILES["burger"])
    assert robot.commands == []
    ControlLoop(robot, MappingPolicy(), profile_of(tmp_path, "\n".join(str(caught.value).split("`")[1::2])))
    ControlLoop(robot_that_sees(camera=CAMERA), MappingPolicy(), PROFILES["burger"])


def test_the_policy_gets_all_that_the_robot_knows_and_the_log_gives_it_back(tmp_path):
    robot, policy = robot_that_sees(camera=CAMERA, depth=np.full((4, 4), 1234, np.uint16)), MappingPolicy()
    robot.scan = Scan(np.array([[3.0, 1.0]]), 0.0)
    profile = profile_of(tmp_path, "profile: go2\ncamera: {fov_deg: 60, height_m: 1}")
    _, log = run_logged(ControlLoop(robot, policy, profile, Limits(time_s=1)), "go", tmp_path / "runs")
    (episode,) = read_episodes(log)
    given = policy.given[2][1]  # The first was the warm-up.
    assert (given.camera, given.camera_ahead_m, given.real_time) == (CAMERA, 0.1, True)
    assert given.body == Body(radius_m=0.4, half_width_m=0.22, height_m=0.4)
    for context in (given, episode.context(1)):
        assert context.scan.tolist() == [[3, 1]] and context.depth == pytest.approx(np.full((4, 4), 1.234))
    assert replace(episode.context(1), captured_at_s=given.captured_at_s, real_time=True) == given


def test_depth_of_another_view_ends_the_run_before_it_moves():
    robot = robot_that_sees(camera=CAMERA, depth=np.ones((4, 9)))
    end = ControlLoop(robot, MappingPolicy(), PROFILES["diff"]).run("go")
    assert end.ending == "fault" and "aligned" in end.detail and not any(any(twist) for _, twist in robot.commands)


def test_limits_that_are_left_unset_follow_the_policy():
    learned, searching = steady(0.5, 0, 0), steady(0.5, 0, 0)
    searching.spec = searching.spec.model_copy(update={"time_limit_s": 300, "distance_limit_m": 100})
    assert (Limits().time_for(learned.spec), Limits().distance_for(learned.spec)) == (120, 20)
    assert (Limits(time_s=5).time_for(searching.spec), Limits(time_s=5).distance_for(searching.spec)) == (5, 100)
    searching.spec = searching.spec.model_copy(update={"distance_limit_m": 1})
    assert "limit of 1 m" in ControlLoop(FakeRobot(), searching, PROFILES["diff"]).run("go").detail


def test_the_reason_for_giving_up_ends_the_run():
    policy = ScriptedPolicy(lambda *_: Decision(Twist(), 0.4, gave_up=True, label="there is no sofa here"))
    assert ControlLoop(FakeRobot(), policy, PROFILES["diff"]).run("go").detail.endswith(": there is no sofa here.")


@pytest.mark.parametrize(
    ("point", "twist", "stops"),
    [
        ((0.5, 0.35), Twist(0.3), False),
        ((0.5, 0.2), Twist(0.3), True),
        ((0.35, 0.35), Twist(0, 0.3), True),
        ((0.0, 0.55), Twist(0, 0.3), False),
    ],
)
def test_a_long_body_passes_a_door_frame_lengthwise_but_not_sideways(point, twist, stops):
    assert blocked(Scan(np.array([point]), 0), twist, PROFILES["go2"]) == stops


def test_ros_pairs_a_frame_with_the_depth_scan_and_odometry_of_its_own_time(monkeypatch, tmp_path):
    """ROS itself is replaced here. `test_ros2.py` has the real one."""
    monkeypatch.setitem(sys.modules, "mobile_vla.control.ros_node", ros := MagicMock())
    specification = importlib.util.find_spec("mobile_vla.control.ros2")
    specification.loader.exec_module(ros2 := importlib.util.module_from_spec(specification))
    monkeypatch.setattr(ros2.Ros2Robot, "_connect", lambda *_: None)
    robot = ros2.Ros2Robot(profile_of(tmp_path, "profile: burger\ntopics: {depth: /depth}"), EmergencyStop())
    robot.now = lambda: 0.0
    publish = {call.args[1]: call.args[2] for call in ros.SpinningNode().node.create_subscription.call_args_list}

    def image(time_ms, encoding, pixel):
        header = SimpleNamespace(stamp=SimpleNamespace(sec=5, nanosec=time_ms * 10**6))
        fields = {"height": 1, "width": 1, "step": pixel.nbytes, "is_bigendian": False, "data": pixel.tobytes()}
        return SimpleNamespace(header=header, encoding=encoding, **fields)

    def odometry(x):
        pose = SimpleNamespace(position=SimpleNamespace(x=x, y=0), orientation=SimpleNamespace(w=1, x=0, y=0, z=0))
        return SimpleNamespace(pose=SimpleNamespace(pose=pose))

    publish["/scan"](SimpleNamespace(ranges=[2.0], range_min=0.1, range_max=9, angle_min=0, angle_increment=1))
    publish["/odom"](odometry(1))
    publish["/camera/image_raw/compressed"](image(100, "rgb8", np.zeros(3, np.uint8)))
    publish["/odom"](odometry(2))
    for time_ms in (0, 100, 200):
        publish["/depth"](image(time_ms, "16UC1", np.uint16(1400 + time_ms)))
    seen = robot.observe()
    assert (seen.depth.tolist(), seen.scan.tolist(), seen.odometry) == ([[1.5]], [[2, 0]], Pose(1, 0, 0))
    publish["/camera/image_raw/compressed"](image(900, "rgb8", np.zeros(3, np.uint8)))
    assert robot.observe().depth is None
