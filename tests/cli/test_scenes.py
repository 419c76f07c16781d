import json

import PIL.Image
import pytest

from mobile_vla.control.loop import RunEnd
from mobile_vla.locomotion.bases import base_named
from mobile_vla.sim.live import LiveBase
from mobile_vla.sim.rigging import Rigging
from mobile_vla.sim.scenes.suite import SceneSuite
from tests.sim import flat

MAPPING = "tests.mapping_policy:MappingPolicy"


def test_eval_gives_each_scene_each_episode_and_the_controls(cli, tmp_path):
    scenes = ["--scene", flat.write_mjcf(tmp_path), "--scene", flat.write_mesh(tmp_path / "lab.glb")]
    options = ["--episodes", 2, "--control-episodes", 1, "--sensors", "depth", "--json", "--report", "page.html"]
    summary = json.loads(cli("eval", MAPPING, *scenes, *options).out)
    assert list(summary["scenes"]) == [each["scene"] for each in summary["results"]] == ["flat", "lab"]
    assert sum(summary["causes"].values()) == 2 and summary["controls"]["expert"]["success_rate"] == 1
    assert "policy, in lab" in (tmp_path / "page.html").read_text()


def test_giving_up_is_right_when_the_goal_is_absent(cli, tmp_path):
    result = cli("eval", "expert", "--scene", flat.write_mjcf(tmp_path), "--absent", "--episodes", 2, "--json")
    assert json.loads(result.out)["endings"] == {"rightly gave up": 2}


def test_a_report_of_homes_credits_the_furniture(cli, tmp_path):
    assert not cli("eval", "expert", "--suite", "homes", "--seed", 1, "--episodes", 1, "--report", "page.html").failed
    assert "Scopia" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("instruction", "said"),
    [
        ("go to the fridge", "m from the target"),
        ("find the piano", "Nothing here is called piano"),
        ("go to the big sofa", "no verdict"),
    ],
)
def test_drive_in_a_scene_gives_a_verdict_and_a_replay(cli, tmp_path, instruction, said):
    scene = flat.write_mjcf(tmp_path)
    assert said in cli("drive", MAPPING, instruction, "--scene", scene, "--sensors", "scan", "--time-limit", 2).out
    assert PIL.Image.open(next(tmp_path.glob("runs/drive/*.gif"))).n_frames > 1


@pytest.mark.parametrize(("thing", "place"), [("toilet", "The scene home"), ("red box", "The room holds")])
def test_a_policy_that_needs_a_camera_gets_a_home_unless_a_colour_is_named(cli, thing, place):
    result = cli("drive", MAPPING, f"go to the {thing}", "--time-limit", 1)
    assert result.out.startswith(place) and thing in result.out.splitlines()[0] and "from the target" in result.out


def test_the_console_s_robot_keeps_its_sensors_in_a_new_episode(tmp_path):
    suite = SceneSuite.of([flat.write_mjcf(tmp_path)])
    robot = LiveBase(Rigging("depth").apply(suite.world("evaluation", 0, 0)), base_named("diff"), suite)
    robot.renew()
    assert robot.observe().depth is not None and robot.observe().camera and "sofa" in robot.describe()
    assert "rightly gave up" in robot.verdict("find the piano", RunEnd("gave up", ""))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eval expert --scene nowhere", "nowhere does not exist"),
        ("eval expert --scene . --suite homes", "Leave one of them out"),
        ("eval expert --suite home", "Did you mean 'homes'"),
        ("eval expert --suite homes --kinds box,ball", "--kinds goes with"),
        ("eval expert --suite homes --sweep light", "its own lights"),
        ("eval expert --suite homes --sensors lidar", "Choose from: rgb, scan, depth"),
        ("eval expert --suite homes --camera-fov 200", "30 to 150 degrees"),
        ("eval expert --suite homes --camera-height 1 --robot go2", "camera is fixed"),
        ("eval expert --suite objects --absent", "--suite absent"),
        ("eval default --data . --sensors scan", "--sensors goes with"),
        ("drive default go --robot ros2 --scene .", "--scene is for the simulator"),
        ("serve default --scene .", "--scene goes with a simulated --robot"),
    ],
)
def test_an_option_that_does_not_apply_is_an_error(cli, arguments, cause):
    result = cli(*arguments.split())
    assert result.failed and cause in result.err
