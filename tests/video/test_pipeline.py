import json
import math
import shutil
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mobile_vla import load_policy, read_episodes
from mobile_vla.core.errors import DataError
from mobile_vla.core.motion import Twist
from mobile_vla.data.reading import Recordings
from mobile_vla.sim.suites import Suite
from mobile_vla.training.trainer import train
from mobile_vla.video import odometry
from scripts.indoor_walk import compare
from tests import tiny
from tests.video.tours import film, with_phone, write_video

WORLD = with_phone(Suite.named("objects").world("recording", 7, 8))
LENS = "--camera-height", WORLD.camera.height, "--fov", math.degrees(WORLD.camera.horizontal_fov)
WALK = [Twist(0.075)] * 20 + [Twist(0, 0, math.radians(5))] * 18
VLM_PRESETS = "smolvlm", "kosmos2-regression", "kosmos2-classes"
COMMANDS = ["forward 75 cm", "forward 75 cm", "turn left 45 degrees", "turn left 45 degrees", "stop"]


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    poses = list(accumulate(WALK, lambda pose, move: pose.advanced(move, 1.0), initial=WORLD.start))
    path, times = tmp_path_factory.mktemp("tour") / "walk.mp4", np.arange(len(poses)) / 10
    frames, rows = film(WORLD, poses, times)
    write_video(path, frames, times)
    np.savetxt(path.with_suffix(".tum"), rows)
    return path, frames, rows


def convert(cli, video, *options, out="out"):
    return cli("data", "from-video", video, "--out", out, "--instruction", "=go <b>there</b>", *options)


def travel(episode):
    metres, _, radians = episode.period_s * episode.actions.sum(axis=0)
    return metres, math.degrees(radians)


@pytest.mark.parametrize("scale", [LENS, ("--walking-speed", 0.75, *LENS[2:])])
def test_the_walk_is_recovered_from_its_pictures(cli, tour, scale):
    assert not convert(cli, tour[0], *scale).failed
    (episode,) = read_episodes("out")
    metres, degrees = travel(episode)
    assert metres == pytest.approx(1.5, rel=0.1) and degrees == pytest.approx(90, abs=4)
    assert episode.notes["scale"].startswith(scale[0][2:].replace("-", " "))


@pytest.mark.parametrize("held", range(4))
def test_given_poses_in_any_frame_at_any_rate_and_any_way_up_give_the_same_commands(cli, tour, held):
    video, _, rows = tour
    elsewhere, flip = Rotation.from_euler("xz", (1.57, 0.7)), Rotation.from_euler("XZ", (math.pi, held * math.pi / 2))
    turned = (elsewhere * Rotation.from_quat(rows[:, 4:]) * flip).as_quat()
    phone = np.column_stack([1.7e9 + rows[:, 0], elsewhere.apply(rows[:, 1:4]), turned])[::2]
    np.savetxt("phone.csv", phone, "%.7f", ",", "\r\n", "time,x,y,z,qx,qy,qz,qw", encoding="utf-8-sig")
    for out, poses in {"a": [video.with_suffix(".tum")], "b": ["phone.csv", "--camera-axes", "opengl"]}.items():
        assert not convert(cli, video, "--poses", *poses, out=out).failed
        assert [words for _, words in json.loads(next(read_episodes(out)).notes["commands"])] == COMMANDS


def test_an_edited_instruction_is_kept_shown_as_text_and_trained_on(cli, tour, towers, simulated, fp32):
    poses = "--poses", tour[0].with_suffix(".tum")
    convert(cli, tour[0], *poses)
    table = Path("out/instructions.csv")
    assert ", =go" in table.read_text(encoding="utf-8-sig") and "<b>" not in Path("out/review.html").read_text()
    table.write_text("episode_path;instruction\r\nroute_0001.h5;go to the café\r\n", encoding="utf-8-sig")
    convert(cli, tour[0], *poses)
    assert next(read_episodes("out")).instruction == "go to the café" and "café" in Path("out/review.html").read_text()
    assert "other settings" in convert(cli, tour[0]).err
    changes = *tiny.steps(1), "model.head.table=steering"
    configs = tiny.grounded_config(towers), *(tiny.vlm_config(towers, name, *changes) for name in VLM_PRESETS)
    for run, config in zip(map(Path, ("grounded", *VLM_PRESETS)), configs, strict=True):
        train(config, Recordings([Path("out"), simulated / "detour"]), run, fp32)
        assert "route_0001" in (run / "split.json").read_text() and load_policy(run).spec.control_period_s == 0.4
    Path("out/route_0001.h5").unlink()
    assert not convert(cli, tour[0], *poses).failed and not Path("out/route_0001.h5").exists()


def test_a_failed_try_can_be_repeated_but_episodes_are_not_mixed_with_other_poses(cli, tour):
    np.savetxt("poses.txt", tour[2])
    assert "Check --camera-axes" in convert(cli, tour[0], "--poses", "poses.txt", "--camera-axes", "opengl").err
    assert not convert(cli, tour[0], "--poses", "poses.txt").failed
    np.savetxt("poses.txt", tour[2] * [1, 2, 2, 2, 1, 1, 1, 1])
    assert "other files" in convert(cli, tour[0], "--poses", "poses.txt").err


def test_under_one_instruction_only_the_end_of_the_walk_is_an_arrival(cli, tour, monkeypatch):
    monkeypatch.setattr("mobile_vla.video.routes._LONGEST_S", 3.0)
    monkeypatch.setattr("mobile_vla.video.routes._SHORTEST_PART_S", 1.0)
    convert(cli, tour[0], "--poses", tour[0].with_suffix(".tum"))
    *earlier, last = (episode.teaching()[0].arrived.any() for episode in read_episodes("out"))
    assert earlier and last and not any(earlier)
    assert "no stop" not in cli("data", "inspect", "out").out
    max(Path("out").glob("*.h5")).unlink()
    assert "No route ends with a stop" in convert(cli, tour[0], "--poses", tour[0].with_suffix(".tum")).out
    assert "no stop" in cli("data", "inspect", "out").out and "was deleted" in Path("out/review.html").read_text()


def test_a_mistyped_name_in_the_table_is_not_passed_over(cli, tour):
    convert(cli, tour[0], "--poses", tour[0].with_suffix(".tum"))
    Path("out/instructions.csv").write_text("episode_path,instruction\nroute_001.h5,go left\n")
    with pytest.raises(DataError, match="'route_001', which is not in the folder"):
        list(read_episodes("out"))


def test_an_interrupted_run_continues_to_the_same_result(cli, tour, monkeypatch):
    monkeypatch.setattr(odometry, "_PART_STEPS", 24)
    convert(cli, tour[0], *LENS, out="whole")
    shutil.copytree("whole", "cut", ignore=shutil.ignore_patterns("*.h5", "*.csv", "*24.json"))
    real, parts = odometry._follow, []
    monkeypatch.setattr(odometry, "_follow", lambda *arguments: parts.append(1) or real(*arguments))
    convert(cli, tour[0], *LENS, out="cut")
    assert len(parts) == 1 and np.array_equal(*(next(read_episodes(each)).actions for each in ("whole", "cut")))


def test_no_route_crosses_a_scene_cut(cli, tour):
    write_video("cut.mp4", [*tour[1][:18], *(255 - frame[:, ::-1] for frame in tour[1][:18])], np.arange(36) / 10)
    assert "a scene cut" in json.loads(convert(cli, "cut.mp4", *LENS, "--json").out)["dropped_s"]
    for episode in read_episodes("out"):
        assert len({time_s > 1.75 for time_s in json.loads(episode.notes["video_times_s"])}) == 1


@pytest.mark.parametrize(("gain", "walks", "cause"), [(1, False, "stood still"), (0.05, True, "too dark")])
def test_a_still_or_dark_film_gives_no_episode_and_says_why(cli, tour, gain, walks, cause):
    noise = np.random.default_rng(0).normal(0, 1.5, (15, *tour[1][0].shape))
    frames = (gain * np.array(tour[1][:15] if walks else tour[1][:1]) + noise).clip(0, 255).astype(np.uint8)
    write_video("bad.mp4", frames, np.arange(15) / 10)
    result = convert(cli, "bad.mp4")
    assert result.failed and cause in result.err and not list(Path("out").glob("*.h5"))


def test_a_real_walk_is_followed_without_its_poses(recordings):
    figures = list(compare(recordings / "indoor_walk", 1.6, intrinsics=False).values())
    assert figures[0] >= 0.8 and figures[1] >= 0.9 and figures[2] < 1.5 and 0.75 <= figures[3] <= 1.25
