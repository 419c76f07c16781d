import json
import math
import os
import subprocess
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError
from mobile_vla.data.exports.lerobot import write_lerobot
from tests import tiny

NAMES = [f"arm_{joint}.pos" for joint in range(6)] + ["x.vel", "y.vel", "theta.vel"]
EPISODES = [tiny.episode("a", 5), tiny.episode("b", 7, 1, instruction="왼쪽으로 가", policy_driven=np.arange(7) > 4)]


def assert_alike(frames, expected):
    """Video is lossy, but each frame must be far nearer to its own original than to any other."""
    errors = np.abs(np.asarray(frames, float)[:, None] - np.asarray(expected)).mean(axis=(2, 3, 4))
    assert errors.argmin(axis=1).tolist() == list(range(len(expected))) and errors.diagonal().max() < 10


def write_v2(root, cameras=("observation.images.front",)):
    features = {"action": {"dtype": "float32", "shape": [9], "names": NAMES}} | {
        key: {"dtype": "video"} for key in cameras
    }
    info = {"codebase_version": "v2.1", "fps": 30, "chunks_size": 1000, "total_episodes": 1, "features": features}
    info["data_path"] = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    info["video_path"] = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    for folder in ("meta", "data/chunk-000", f"videos/chunk-000/{cameras[0]}"):
        (root / folder).mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps(info))
    (root / "meta/episodes.jsonl").write_text(json.dumps({"episode_index": 0, "tasks": ["park"], "length": 5}))
    table = {"action": [[9.0] * 6 + [0.1, -0.2, 90.0]] * 5, "frame_index": range(5), "episode_index": [0] * 5}
    pq.write_table(pa.table(table), root / "data/chunk-000/episode_000000.parquet")
    with av.open(root / f"videos/chunk-000/{cameras[0]}/episode_000000.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "10"}, width=32, height=24)
        for image in EPISODES[0].images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())


def test_lekiwis_base_in_v2_has_its_degrees_turned_into_radians(tmp_path):
    write_v2(tmp_path)
    (episode,) = read_episodes(tmp_path)
    assert np.allclose(episode.actions, [[0.1, -0.2, math.pi / 2]] * 5)
    assert (episode.instruction, episode.units, episode.period_s) == ("park", "si", 1 / 30)
    assert_alike(episode.images, EPISODES[0].images)


def test_two_cameras_are_listed(tmp_path):
    write_v2(tmp_path, ("front", "wrist"))
    with pytest.raises(DataError, match="--camera with one of: front, wrist"):
        list(read_episodes(tmp_path))


def test_an_export_reads_back_and_one_bad_video_costs_one_episode(tmp_path, capsys):
    write_lerobot(EPISODES, tmp_path)
    for read, written in zip(read_episodes(tmp_path), EPISODES, strict=True):
        assert np.array_equal(read.actions, written.actions) and np.array_equal(
            read.teaching()[0].valid, written.teaching()[0].valid
        )
        assert (read.instruction, read.units, read.period_s) == (written.instruction, "si", 0.4)
        assert_alike(read.images, written.images)
    video = min(tmp_path.rglob("*.mp4"))
    video.write_bytes(video.read_bytes()[:300])
    assert len(list(read_episodes(tmp_path))) == 1 and "file-000.mp4 is cut short" in capsys.readouterr().err


@pytest.fixture
def peer():
    """Runs lerobot_peer.py with the real package."""
    if "LEROBOT_PYTHON" not in os.environ:
        pytest.skip("LEROBOT_PYTHON does not name a Python that has lerobot")
    command = [os.environ["LEROBOT_PYTHON"], Path(__file__).with_name("lerobot_peer.py")]
    return lambda *arguments: subprocess.run(
        [*command, *arguments], check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )


def test_lerobot_loads_our_export(peer, tmp_path):
    write_lerobot(EPISODES, tmp_path / "set")
    peer("read", tmp_path / "set", tmp_path / "loaded.npz")
    loaded = np.load(tmp_path / "loaded.npz")
    assert np.array_equal(loaded["actions"], np.concatenate([each.actions for each in EPISODES]))
    assert loaded["tasks"].tolist() == [each.instruction for each in EPISODES for _ in each.images]
    assert_alike(loaded["images"], [image for each in EPISODES for image in each.images])


@pytest.mark.parametrize("storage", ["video", "image"])
def test_we_load_what_lerobot_wrote(peer, tmp_path, storage):
    images = np.array([tiny.episode(frames=9, seed=seed).images for seed in range(3)]).repeat(4, 2).repeat(4, 3)
    actions = np.random.default_rng(0).normal(size=(3, 9, 9)).astype(np.float32)
    np.savez(tmp_path / "given.npz", images=images, actions=actions, names=NAMES, storage=storage)
    peer("write", tmp_path / "set", tmp_path / "given.npz")
    episodes = list(read_episodes(tmp_path / "set"))
    assert [each.instruction for each in episodes] == ["task 0", "task 1", "task 2"]
    assert np.allclose([each.actions for each in episodes], actions[..., 6:] * [1, 1, math.pi / 180])
    assert_alike([image for each in episodes for image in each.images], images.reshape(-1, *images.shape[2:]))
