from dataclasses import replace

import h5py
import numpy as np
import pytest

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError, InputError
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
