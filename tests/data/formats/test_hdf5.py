import io
import unicodedata

import h5py
import numpy as np
import PIL.Image
import pytest

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError

RED = np.full((8, 16, 16, 3), (220, 30, 10), np.uint8)
SWAPPED = RED[..., ::-1]
ACTIONS = np.arange(24.0).reshape(8, 3) / 8
KEYS = ["episode_start"] + ["start_action"] * 7


def write(path, attributes=None, **datasets):
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes or {})
        for name, values in datasets.items():
            file[name.replace("__", "/")] = values
    return path


def read(path, **options):
    (episode,) = read_episodes(path, **options)
    return episode


def assert_red(episode):
    assert np.abs(np.asarray(episode.images, int) - RED[0]).max() < 5


@pytest.mark.parametrize("text", ["왼쪽으로 가", "왼쪽으로 가".encode(), np.array(["왼쪽으로 가".encode()])])
@pytest.mark.parametrize("as_attribute", [False, True])
def test_plain_with_the_instruction_stored_in_any_way(tmp_path, text, as_attribute):
    path = write(tmp_path / "a b.h5", images=RED, actions=ACTIONS[:, :2])
    with h5py.File(path, "a") as file:
        (file.attrs if as_attribute else file)["language_instruction"] = (
            np.bytes_(text) if type(text) is bytes else text
        )
    episode = read(path)
    assert_red(episode)
    assert (episode.instruction, episode.units, episode.period_s) == ("왼쪽으로 가", "joystick", 0.4)
    assert np.array_equal(episode.actions, ACTIONS * [1, 1, 0])


def test_stated_units_are_understood_or_refused(tmp_path):
    assert read(write(tmp_path / "a.h5", {"units": "SI"}, images=RED, actions=ACTIONS)).units == "si"
    with pytest.raises(DataError, match=r"cm/s.*Give --units"):
        read(write(tmp_path / "b.h5", {"units": "cm/s"}, images=RED, actions=ACTIONS))


def test_keyboard_is_bgr_and_its_start_marker_is_no_stop(tmp_path):
    episode = read(write(tmp_path / "a.h5", images=SWAPPED, actions=ACTIONS, action_event_types=KEYS))
    assert_red(episode)
    assert np.array_equal(episode.actions, ACTIONS[1:])


def test_dashboard_keeps_one_of_its_injected_stops(tmp_path):
    actions = ACTIONS * (np.arange(8) < 3)[:, None]
    events = KEYS[:3] + ["stop_inject"] * 5
    episode = read(
        write(tmp_path / "a.h5", {"cx_position": "left"}, images=SWAPPED, actions=actions, action_event_types=events)
    )
    assert_red(episode)
    assert episode.teaching()[0].arrived.tolist() == [False, False, True]
    assert (episode.instruction, episode.period_s) == ("", pytest.approx(1 / 6))


def test_nested_takes_its_rate_from_its_timestamps(tmp_path):
    episode = read(
        write(tmp_path / "a.h5", observations__images=RED, actions=ACTIONS, timestamps=1e9 + np.arange(8) / 4)
    )
    assert_red(episode)
    assert episode.period_s == 0.25


def test_nested_jpeg_has_red_and_blue_swapped(tmp_path):
    path = write(tmp_path / "a.h5", actions=ACTIONS)
    jpeg = io.BytesIO()
    PIL.Image.fromarray(SWAPPED[0]).save(jpeg, "JPEG")
    with h5py.File(path, "a") as file:
        images = file.create_dataset("observations/images", (8,), h5py.vlen_dtype(np.uint8))
        images.attrs["format"] = "jpeg"
        for index in range(8):
            images[index] = np.frombuffer(jpeg.getvalue(), np.uint8)
    assert_red(read(path))


@pytest.mark.parametrize(
    ("present", "factor"), [((), 1), (("actions_scaled",), 2), (("actions_scaled", "actions_exec"), 3)]
)
def test_continuous_gives_what_was_driven(tmp_path, present, factor):
    others = {key: ACTIONS * (2 + index) for index, key in enumerate(present)}
    episode = read(write(tmp_path / "a.h5", {"action_space": "continuous"}, images=SWAPPED, actions=ACTIONS, **others))
    assert_red(episode)
    assert np.array_equal(episode.actions, ACTIONS * factor)


def test_a_driving_log_is_no_demonstration(tmp_path):
    episode = read(
        write(tmp_path / "a.h5", {"session_id": "s", "instruction": "go"}, observations__images=RED, actions=ACTIONS)
    )
    assert_red(episode)
    assert episode.instruction == "go" and not episode.teaching()[0].valid.any()


@pytest.mark.parametrize(
    "index",
    [
        'episode_path,instruction\n/old/home/에피 1.h5,"왼쪽, then stop"\n',
        "\ufeffInstruction;Episode Path\r\n왼쪽, then stop;C:\\old\\에피 1.h5\r\n;\r\n",
    ],
)
def test_the_index_is_matched_by_base_name_however_it_was_saved(tmp_path, index):
    write(tmp_path / unicodedata.normalize("NFD", "에피 1.h5"), images=RED, actions=ACTIONS)
    (tmp_path / "dataset_index.csv").write_bytes(index.encode())
    assert read(tmp_path).instruction == "왼쪽, then stop"


@pytest.mark.parametrize(
    ("datasets", "cause"),
    [
        ({"images": RED}, "no dataset called .*actions"),
        ({"images": RED, "actions": ACTIONS[:7]}, "8 frames but 7 actions"),
        ({"images": RED, "actions": ACTIONS * np.nan}, "NaN"),
        ({"images": RED[:0], "actions": ACTIONS[:0]}, "0 frames"),
        ({"images": RED, "actions": ACTIONS, "timestamps": np.float32(1.7e9 + np.arange(8))}, "rounded"),
        ({"images": RED / 255, "actions": ACTIONS}, "not uint8"),
        ({"images": RED, "actions": np.zeros((8, 7))}, r"shape \(8, 7\)"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, datasets, cause):
    with pytest.raises(DataError, match=rf"bad\.h5.*{cause}"):
        read(write(tmp_path / "bad.h5", **datasets))


@pytest.mark.parametrize(
    ("shape", "cause"), [((2, 50_000, 50_000, 3), "50000x50000"), ((10**9, 8, 8, 3), "limit is 100,000")]
)
def test_limits_are_checked_before_any_frame_is_read(tmp_path, shape, cause):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("images", shape, np.uint8, chunks=True)
        file.create_dataset("actions", (shape[0], 3), np.float32, chunks=True)
    with pytest.raises(DataError, match=cause):
        read(tmp_path)


def test_pointers_and_truncated_files_are_named_and_do_not_stop_the_rest(tmp_path, capsys):
    whole = write(tmp_path / "good.h5", images=RED, actions=ACTIONS).read_bytes()
    (tmp_path / "cut.h5").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "pointer.h5").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    assert read(tmp_path).name == "good"
    cut, pointer = capsys.readouterr().err.splitlines()
    assert "cut.h5: it is cut short" in cut and "pointer.h5: it is a Git LFS pointer" in pointer
    assert (tmp_path / "good.h5").read_bytes() == whole
