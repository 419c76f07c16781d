import json

import numpy as np
import PIL.Image
import pytest

from mobile_vla import read_episodes


def test_deleted_records_cut_a_tub_and_steering_right_is_negative_yaw(tmp_path):
    (tmp_path / "images").mkdir()
    records = []
    for index in range(6):
        PIL.Image.new("RGB", (8, 8), (40 * index, 0, 0)).save(tmp_path / "images" / f"{index}.jpg")
        mode = "local" if index == 5 else "user"
        records.append(
            {
                "_index": index,
                "cam/image_array": f"{index}.jpg",
                "user/angle": 0.5,
                "user/throttle": 0.25,
                "user/mode": mode,
            }
        )
    (tmp_path / "catalog_0.catalog").write_text("\n".join(map(json.dumps, records)))
    manifest = [[], [], {}, {}, {"paths": ["catalog_0.catalog"], "deleted_indexes": [2]}]
    (tmp_path / "manifest.json").write_text("\n".join(map(json.dumps, manifest)))
    before, after = read_episodes(tmp_path)
    assert before.actions.tolist() == [[0.25, 0, -0.5]] * 2
    assert np.asarray(after.images)[:, 4, 4, 0] == pytest.approx([120, 160, 200], abs=3)
    assert after.policy_driven.tolist() == [False, False, True]


def test_the_real_tub(recordings):
    (episode,) = read_episodes(recordings / "donkeycar_tub")
    assert (len(episode), episode.units, episode.period_s) == (1000, "joystick", 0.05)
    assert episode.images[999].shape == (120, 160, 3)
    assert episode.actions[0] == pytest.approx([0.5391259, 0, -0.298604])
