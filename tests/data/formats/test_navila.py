import json
import math

import numpy as np
import pytest

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError
from mobile_vla.core.images import encode_jpeg
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.labelling import path_driven
from tests import tiny

FRAMES = [f"7/frame_{number}.jpg" for number in range(6)]
ANSWERS = {1: "move forward 75 cm", 4: "turn right 30 degree", 6: "stop"}


def annotations():
    return [
        {"video_id": f"a-7-{number}", "q": "Exit the café.", "a": f"The next action is {words}.", "frames": FRAMES[:n]}
        for number, (n, words) in enumerate([*ANSWERS.items(), (6, "stop")])
    ]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "7").mkdir()
    for number, frame in enumerate(FRAMES):
        (tmp_path / frame).write_bytes(encode_jpeg(np.full((8, 8, 3), 40 * number, np.uint8)))
    return tmp_path


@pytest.mark.parametrize("lines", [False, True])
def test_a_list_or_lines_in_any_order_give_the_twists_of_the_commands(folder, lines):
    rows = annotations()[::-1]
    text = "\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\r\n\r\n" if lines else json.dumps(rows)
    (folder / "annotations.json").write_text(text, encoding="utf-8-sig")
    (episode,) = read_episodes(folder)
    assert (episode.instruction, episode.units, episode.period_s) == ("Exit the café.", "si", 0.5)
    assert episode.actions == pytest.approx(np.array([[0.5, 0, 0]] * 3 + [[0, 0, -math.pi / 6]] * 2 + [[0, 0, 0]]))
    assert [int(image[0, 0, 0]) for image in episode.images] == [0, 40, 80, 120, 160, 200]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": "The next action is dance."}, "a-7-3.*not a command"),
        ({"a": "forward 25 cm"}, "disagree"),
        ({"frames": None}, "entry 4 .* frames"),
        ({"frames": [*FRAMES, "../secret.jpg"]}, "outside"),
        ({"frames": [*FRAMES, "7/gone.jpg"]}, "gone.jpg is missing"),
    ],
)
def test_a_fault_is_named(folder, change, message):
    rows = annotations()
    (folder / "annotations.json").write_text(json.dumps([*rows[:-1], rows[-1] | change]))
    with pytest.raises(DataError, match=message):
        list(read_episodes(folder))


def test_an_export_has_merged_steps_and_repeated_stops_and_reads_back(cli, tmp_path):
    actions = np.float32([[0.5, 0, 0]] * 5 + [[0, 0, 0.65]] * 2 + [[0, 0, 0]])
    write_episode(tiny.episode(frames=8, actions=actions, units="si", period_s=0.4), tmp_path / "ours/0.h5")
    assert not cli("data", "export", "ours", "--format", "navila", "--out", "theirs").failed
    rows = json.loads((tmp_path / "theirs/annotations.json").read_text())
    said = ["move forward 75 cm", "move forward 25 cm", "turn left 30 degree", "stop", "stop", "stop"]
    assert [row["a"] for row in rows] == [f"The next action is {words}." for words in said]
    assert [len(row["frames"]) for row in rows] == [1, 4, 5, 7, 7, 7]
    (episode,) = read_episodes(tmp_path / "theirs")
    assert path_driven(episode)[-1] == pytest.approx((1, 0, math.radians(30)))


@pytest.mark.parametrize(
    ("twist", "units", "message"),
    [([1, 0, 0], "joystick", "joystick"), ([0, 0.5, 0], "si", "sideways"), ([-0.5, 0, 0], "si", "reverses")],
)
def test_motion_that_no_command_says_is_refused(cli, tmp_path, twist, units, message):
    write_episode(tiny.episode(frames=4, actions=np.float32([twist] * 4), units=units), tmp_path / "ours/0.h5")
    result = cli("data", "export", "ours", "--format", "navila", "--out", "theirs")
    assert result.failed and message in result.err and not (tmp_path / "theirs").exists()


def test_only_a_demonstration_that_arrives_ends_with_a_stop(cli, tmp_path):
    actions = np.float32([[0.5, 0, 0]] * 3 + [[0, 0, 0]])
    for name, changes in {
        "failed": {"notes": {"ending": "collision"}},
        "run": {"policy_driven": np.ones(4, bool)},
    }.items():
        episode = tiny.episode(frames=4, actions=actions, units="si", period_s=0.5, **changes)
        write_episode(episode, tmp_path / f"ours/{name}.h5")
    assert "Left out run" in cli("data", "export", "ours", "--format", "navila", "--out", "theirs").err
    (episode,) = read_episodes(tmp_path / "theirs")
    assert episode.actions.tolist() == [[0.5, 0, 0]] * 3
