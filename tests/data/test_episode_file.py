from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from mobile_vla import Body, Camera, Context, Pose, read_episodes
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.data.augmentation import Augmentation, augmented
from mobile_vla.data.episode_file import write_episode
from tests import tiny


def test_an_episode_is_never_written_over(tmp_path):
    write_episode(tiny.episode(instruction="first"), f"{tmp_path}/a.h5")
    with pytest.raises(InputError, match="already exists"):
        write_episode(tiny.episode(instruction="second"), tmp_path / "a.h5")
    assert next(read_episodes(tmp_path)).instruction == "first"


def test_a_written_episode_reads_back(tmp_path):
    written = tiny.episode(instruction="빨간 상자로 가", timestamps=np.arange(6) * 0.4, notes={"by": "a test"})
    write_episode(written, tmp_path / "a.h5")
    (read,) = read_episodes(tmp_path)
    assert (read.name, read.instruction, read.units, read.period_s) == ("a", "빨간 상자로 가", "si", 0.4)
    assert read.notes == {"by": "a test"}
    assert np.array_equal(read.actions, written.actions) and np.array_equal(read.timestamps, written.timestamps)
    assert np.abs(np.asarray(read.images, int) - written.images).mean() < 2


def test_writing_again_loses_nothing(tmp_path, simulated):
    first = next(read_episodes(simulated / "detour"))
    write_episode(replace(first), tmp_path / "copy.h5")
    (copy,) = read_episodes(tmp_path)
    assert np.array_equal(copy.images, first.images) and np.array_equal(copy.masks.ids, first.masks.ids)
    assert (copy.origin, copy.masks.things) == (first.origin, first.masks.things)
    assert [(each.side, each.target) for each in copy.lessons] == [
        (s, first.masks.things[0]) for s in ("left", "right")
    ]


def test_a_file_from_a_newer_version_says_so(tmp_path):
    write_episode(tiny.episode(), tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(DataError, match=r"a\.h5.*version 99.*Upgrade"):
        list(read_episodes(tmp_path))


def test_a_file_from_before_episodes_had_sensors_opens_whole():
    """The file was written by the code of commit d66127d."""
    (read,) = read_episodes(Path(__file__).with_name("files") / "format_1.h5")
    assert [image.mean() for image in read.images] == pytest.approx([10, 120, 240], abs=1)
    assert read.actions[1] == pytest.approx((0.1, 0, 0.5)) and read.timestamps.tolist() == [0, 0.4, 0.9]
    assert (read.instruction, read.notes["ending"], read.origin.world) == ("go to the red box", "arrived", 7)
    assert read.policy_driven.tolist() == [True, True, False] and (read.masks.ids == 3).all()
    assert (read.lessons[0].side, read.lessons[0].target.kind) == ("left", "box")
    assert read.context(2) == Context(0.9, Pose(0.12, 0.004, 0.2)) and read.depth is read.scans is None


def sensed():
    plain = tiny.episode()
    shape = plain.images[0].shape[:2]
    odometry = np.arange(18.0).reshape(6, 3)
    odometry[0] = np.nan
    return replace(
        plain,
        odometry=odometry,
        camera=Camera(fov_deg=70, height_m=0.3, ahead_m=0.1),
        body=Body(radius_m=0.2),
        scans=[None, np.zeros((0, 2)), *(np.full((t, 2), t) for t in range(2, 6))],
        depth=[None, *(np.full(shape, t + 0.25) for t in range(1, 6))],
    )


def test_sensors_read_back_with_their_gaps(tmp_path):
    write_episode(sensed(), tmp_path / "a.h5")
    (read,) = read_episodes(tmp_path)
    first, second, last = map(read.context, (0, 1, 5))
    assert first.odometry is first.scan is first.depth is None and second.scan.shape == (0, 2)
    assert (last.odometry, last.camera.fov_deg, last.camera_ahead_m, last.body.radius_m) == ((15, 16, 17), 70, 0.1, 0.2)
    assert last.scan.tolist() == [[5, 5]] * 5 and (last.depth == 5.25).all()


def test_an_import_that_thins_frames_keeps_each_ones_sensors(tmp_path, cli):
    write_episode(sensed(), tmp_path / "source/a.h5")
    assert not cli("data", "import", "source", "--out", "thin", "--every", 2).failed
    (read,) = read_episodes(tmp_path / "thin")
    kept = [read.context(t) for t in range(len(read))]
    assert [(each.odometry.x, len(each.scan), each.depth[0, 0]) for each in kept] == [
        (3, 0, 1.25),
        (9, 3, 3.25),
        (15, 5, 5.25),
    ]


def test_a_mirrored_copy_loses_the_geometry_that_no_longer_fits_it():
    copy = augmented(sensed(), Augmentation(), 1, np.random.default_rng(0))
    assert copy.camera is copy.depth is copy.scans is copy.odometry is None
