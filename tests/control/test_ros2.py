"""With real rclpy, in a network that has only loopback. `make peers` builds the environment."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from mobile_vla import load_policy, read_episodes
from tests.fakes import served, steady
from tests.isolation import isolated

ROOT = Path(__file__).parents[2]


def peer(name):
    if not (ROOT / name / "installed").exists():
        pytest.skip(f"{name} is missing: run `make peers`")
    return ROOT / name / "bin/python"


def run_with_ros(script, folder, topics):
    (folder / "robot.yaml").write_text(f"profile: diff\ntopics: {json.dumps(topics)}")
    environment = os.environ | {
        "PYTHON": str(peer(".venv-ros")),
        "PYTHONPATH": str(ROOT),
        "FASTDDS_DEFAULT_PROFILES_FILE": str(Path(__file__).with_name("loopback.xml")),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_HOME": str(folder),
        "HF_HUB_OFFLINE": "1",
    }
    result = subprocess.run(isolated(script), cwd=folder, env=environment, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.mark.parametrize(("twist_type", "camera"), [("Twist", "/camera/compressed"), ("TwistStamped", "/camera")])
def test_the_shipped_policy_drives_the_simulator_to_its_goal_across_topics(tmp_path, twist_type, camera):
    load_policy("default")  # Downloads its towers, which cannot be done from inside.
    script = f"""
        $PYTHON -m mobile_vla simulate "go to the red box" --profile robot.yaml & simulator=$!
        trap 'kill $simulator; wait $simulator' EXIT
        echo "{{profile: diff, topics: {{camera: {camera}}}}}" > driver.yaml
        $PYTHON -m mobile_vla drive default "go to the red box" --robot ros2 --profile driver.yaml \\
            --yes --reply-limit 30
    """
    assert "Verdict: arrived" in run_with_ros(script, tmp_path, {"twist_type": twist_type, "camera": camera}).stdout
    (episode,) = read_episodes(tmp_path / "runs/drive")
    assert episode.notes["ending"] == "arrived" and json.loads(episode.notes["odometry"])[-1] != [0, 0, 0]


def base_hears(folder, fault, options="--yes"):
    script = f"$PYTHON -m tests.control.ros_base {fault} --profile robot.yaml --time-limit 8 {options}"
    result = run_with_ros(script, folder, {"camera": "/camera"})
    return json.loads(result.stdout) | {"said": result.stderr}


@pytest.mark.parametrize(
    ("fault", "ending"),
    [("SIGTERM", "interrupted"), ("SIGTSTP", "interrupted"), ("camera", "stale camera"), ("obstacle", "obstacle")],
)
def test_a_fault_leaves_the_base_with_zero_and_the_run_logged(tmp_path, fault, ending):
    heard = base_hears(tmp_path, fault, "--yes --reply-limit 30")
    speeds = [speed for _, speed in heard["commands"]]
    assert max(speeds) == pytest.approx(0.2) and speeds[-1] == 0 and heard["exit"]
    assert next(read_episodes(tmp_path / "runs/drive")).notes["ending"] == ending


def test_topics_change_the_instruction_and_stop_it_for_good(tmp_path):
    heard = base_hears(tmp_path, "instruction", "--yes --listen --reply-limit 30")
    ends = [(status["instruction"], status["state"]) for status in heard["statuses"] if status["state"] != "driving"]
    assert ends == [("go", "cancelled"), ("slowly", "emergency stop")] and heard["commands"][-1][1] == 0


@pytest.mark.parametrize(("options", "decides"), [("--dry-run --reply-limit 30", True), ("", False)])
def test_nothing_is_commanded_in_a_dry_run_or_without_confirmation(tmp_path, options, decides):
    heard = base_hears(tmp_path, "SIGINT", options)
    assert heard["commands"] == [] and bool(heard["statuses"]) == decides != ("Go ahead?" in heard["said"])


def test_the_robots_side_drives_on_python_3_10_with_neither_torch_nor_mujoco(tmp_path):
    program = """
import importlib.util, pathlib, sys
import mobile_vla, mobile_vla.cli.app, mobile_vla.serving.app
from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.control.run_log import run_logged
from mobile_vla.control.safety import Limits
from tests.fakes import FakeRobot

loop = ControlLoop(FakeRobot(), mobile_vla.load_policy(sys.argv[1]), PROFILES["burger"], Limits(time_s=1))
end, log = run_logged(loop, "go", pathlib.Path(sys.argv[2]))
frames = len(next(mobile_vla.read_episodes(log)))
print(sys.version_info[:2], *map(importlib.util.find_spec, ["torch", "mujoco"]), end.ending, frames)
"""
    python = peer(".venv-robot")
    with served(steady(0.2, 0, 0)) as url:
        result = subprocess.run([python, "-c", program, url, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert result.stdout == "(3, 10) None None out of time 3\n", result.stderr
    refused = subprocess.run([python, "-m", "mobile_vla", "serve", tmp_path], capture_output=True, text=True)
    assert "robot-side install lacks" in refused.stderr and "Traceback" not in refused.stderr
