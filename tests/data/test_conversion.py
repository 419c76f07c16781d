import os

import h5py
import numpy as np
import pytest

from mobile_vla import read_episodes
from mobile_vla.data import conversion
from mobile_vla.data.episode_file import write_episode
from tests import tiny


@pytest.fixture
def source(tmp_path):
    for seed in range(3):
        write_episode(
            tiny.episode(seed=seed, policy_driven=np.arange(6) == 2), tmp_path / f"source/day {seed}/run.v1.h5"
        )
    (tmp_path / "source/bad.h5").touch()
    return tmp_path / "source"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_interrupted_import_continues_and_leaves_its_source_alone(cli, source, tmp_path, monkeypatch):
    before = contents(source)

    def write(episode, path):
        if "day 2" in episode.name:
            raise KeyboardInterrupt
        write_episode(episode, path)

    with monkeypatch.context() as patch:
        patch.setattr(conversion, "write_episode", write)
        assert cli("data", "import", source, "--out", "imported", "--yaw-sign", -1).failed
    result = cli("data", "import", source, "--out", "imported", "--yaw-sign", -1)
    assert "Imported 1 new" in result.out and "1 left out" in result.out and "bad.h5: it is empty" in result.err
    for ours, theirs in zip(read_episodes(tmp_path / "imported"), read_episodes(source), strict=True):
        assert ours.name == theirs.name and np.array_equal(ours.actions, theirs.actions * [1, 1, -1])
    assert "other options" in cli("data", "import", source, "--out", "imported").err
    assert "inside" in cli("data", "import", source, "--out", source / "imported").err
    assert contents(source) == before
    os.utime(source / "day 1/run.v1.h5", (2**32, 2**32))
    assert "has changed since" in cli("data", "import", source, "--out", "imported", "--yaw-sign", -1).err


def test_an_import_that_needed_an_option_can_be_run_again_with_it(cli, tmp_path):
    write_episode(tiny.episode(instruction=""), tmp_path / "mute.h5")
    assert "--instruction" in cli("data", "import", "mute.h5", "--out", "imported").err
    assert not cli("data", "import", "mute.h5", "--out", "imported", "--instruction", "go").failed


def test_plain_hdf5_keeps_pixels_units_and_who_drove(cli, source, tmp_path):
    assert not cli("data", "export", source, "--format", "hdf5", "--out", "plain").failed
    original, read = next(read_episodes(source)), next(read_episodes(tmp_path / "plain"))
    with h5py.File(tmp_path / "plain/day 0/run.v1.h5") as file:
        assert np.array_equal(file["images"], original.images) and np.array_equal(file["actions"], original.actions)
    assert np.array_equal(read.images, original.images) and np.array_equal(read.policy_driven, original.policy_driven)
    assert (read.instruction, read.units, read.period_s) == ("go to the red box", "si", 0.4)


def test_a_failed_export_leaves_nothing(cli, source, tmp_path):
    write_episode(tiny.episode(units="joystick"), source / "other.h5")
    assert "joystick units" in cli("data", "export", source, "--format", "lerobot", "--out", "set").err
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


def test_a_name_from_a_csv_stays_inside_the_folder(cli, tmp_path):
    import PIL.Image

    PIL.Image.new("RGB", (4, 4)).save(tmp_path / "0.png")
    (tmp_path / "log.csv").write_text("episode,image,linear_x,angular_z\n../../x,0.png,1,0\n")
    assert not cli("data", "import", "log.csv", "--out", "deep/er", "--fps", 5, "--instruction", "go").failed
    assert len(list(read_episodes(tmp_path / "deep/er"))) == 1
