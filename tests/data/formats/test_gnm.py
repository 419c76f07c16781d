import math
import pickle

import numpy as np
import PIL.Image
import pytest

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError


def write(folder, stored, protocol=4):
    for index in range(12):
        PIL.Image.new("RGB", (8, 8), (20 * index, 0, 0)).save(folder / f"{index}.jpg")
    (folder / "traj_data.pkl").write_bytes(pickle.dumps(stored, protocol))


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_circle_through_the_wrap_of_yaw_is_a_steady_twist(tmp_path, protocol):
    angles = 2.5 + np.arange(12) * 0.25 * 0.4
    position = 2 * np.stack([np.sin(angles), -np.cos(angles)], axis=1)
    write(tmp_path, {"position": position, "yaw": (angles + math.pi) % math.tau - math.pi}, protocol)
    (episode,) = read_episodes(tmp_path)
    assert np.allclose(episode.actions, [[0.8, 0, 0.4]] * 11, atol=1e-6)
    assert episode.images[10][4, 4, 0] == pytest.approx(200, abs=3)


def test_pickled_code_is_refused_and_never_runs(tmp_path):
    class RunsCode:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    write(tmp_path, {"position": RunsCode()})
    with pytest.raises(DataError, match=r"would run _?io\.open"):
        list(read_episodes(tmp_path))
    assert not (tmp_path / "ran").exists()
