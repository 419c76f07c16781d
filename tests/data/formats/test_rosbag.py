import io

import numpy as np
import PIL.Image
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from mobile_vla import load_policy, read_episodes
from mobile_vla.core.errors import DataError
from tests import tiny


def write_bag(path, ros=2, encoding="rgb8", stamped=False, cameras=("/camera",), frames=10, **options):
    """Frames come at 10 Hz, ever redder. Commands come at 0.15 s (x = 0.1) and at 0.55 s (x = 0.2)."""
    store = get_typestore(Stores.ROS1_NOETIC if ros == 1 else Stores.LATEST)

    def make(kind, **fields):
        return store.types[kind.replace("/", "/msg/")](**fields)

    stamp = make("builtin_interfaces/Time", sec=0, nanosec=0)
    header = make("std_msgs/Header", stamp=stamp, frame_id="", **({"seq": 0} if ros == 1 else {}))

    def image(index):
        rgb = np.full((6, 5, 3), (100 + index, 20, 40), np.uint8)
        if encoding in ("jpeg", "png"):
            PIL.Image.fromarray(rgb).save(data := io.BytesIO(), encoding)
            return make(
                "sensor_msgs/CompressedImage",
                header=header,
                format=encoding,
                data=np.frombuffer(data.getvalue(), np.uint8),
            )
        rows = np.pad((rgb if encoding == "rgb8" else rgb[..., ::-1]).reshape(6, 15), ((0, 0), (0, 1)))
        return make(
            "sensor_msgs/Image",
            header=header,
            height=6,
            width=5,
            encoding=encoding,
            is_bigendian=0,
            step=16,
            data=rows.ravel(),
        )

    def command(x):
        linear, angular = make("geometry_msgs/Vector3", x=x, y=0, z=0), make("geometry_msgs/Vector3", x=0, y=0, z=-x)
        twist = make("geometry_msgs/Twist", linear=linear, angular=angular)
        return make("geometry_msgs/TwistStamped", header=header, twist=twist) if stamped else twist

    messages = [(100 * index, topic, image(index)) for index in range(frames) for topic in cameras]
    messages += [(150, "/cmd_vel", command(0.1)), (550, "/cmd_vel", command(0.2))]
    serialise, connections = store.serialize_ros1 if ros == 1 else store.serialize_cdr, {}
    with rosbag1.Writer(path) if ros == 1 else rosbag2.Writer(path, version=9, **options) as writer:
        for time_ms, topic, message in sorted(messages, key=lambda each: each[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(
                connections[topic], 1_700_000_000 * 10**9 + time_ms * 10**6, serialise(message, message.__msgtype__)
            )
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.bag", {"ros": 1, "encoding": "bgr8"}),
        ("a.bag", {"ros": 1, "encoding": "jpeg", "stamped": True}),
        ("a", {"encoding": "rgb8", "stamped": True}),
        ("a", {"encoding": "png", "storage_plugin": rosbag2.StoragePlugin.MCAP}),
    ],
)
def test_each_frame_has_its_colours_and_the_command_in_force(tmp_path, name, options):
    write_bag(tmp_path / name, **options)
    (episode,) = read_episodes(tmp_path)
    assert np.allclose(episode.actions, [[0.1, 0, -0.1]] * 4 + [[0.2, 0, -0.2]] * 4)
    assert (
        np.abs(np.asarray(episode.images, int)[:, 3, 2] - [(100 + index, 20, 40) for index in range(2, 10)]).max() <= 2
    )
    assert (episode.units, episode.period_s) == ("si", 0.1)


def test_two_cameras_are_listed_and_not_guessed_between(tmp_path):
    bag = write_bag(tmp_path / "a", cameras=("/left", "/right"))
    with pytest.raises(DataError, match="--camera with one of: /left, /right"):
        list(read_episodes(bag))
    assert len(next(read_episodes(bag, camera="/right"))) == 8


@pytest.mark.parametrize("name", ["a.bag", "a"])
def test_a_truncated_bag_is_named(tmp_path, name):
    bag = write_bag(tmp_path / name, ros=1 if name == "a.bag" else 2)
    file = next(bag.glob("*.db3"), bag) if bag.is_dir() else bag
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(DataError, match="damaged"):
        list(read_episodes(bag))


def test_a_bag_trains_a_policy_once_it_has_an_instruction(cli, towers, tmp_path):
    write_bag(tmp_path / "bag", frames=40)
    (tmp_path / "tiny.json").write_text(tiny.grounded_config(towers).model_dump_json())
    assert "has no instruction. Give --instruction" in cli("train", "tiny.json", "--data", "bag", "--out", "run").err
    assert not cli("train", "tiny.json", "--data", "bag", "--out", "run", "--instruction", "go ahead").failed
    spec = load_policy(tmp_path / "run").spec
    assert (spec.units, spec.control_period_s, spec.action_space.limits) == ("si", 0.1, (0.2, 0, 0.2))


@pytest.mark.parametrize(
    ("bag", "messages"),
    [("mcap/talker", 20), ("sqlite3/talker", 20), ("mcap/wbag", 6074), ("sqlite3/wbag", 6074), ("empty_bag", 0)],
)
def test_bags_that_ros_wrote_give_their_true_counts_and_have_no_camera(recordings, bag, messages):
    with pytest.raises(DataError, match=rf"holds no camera\. It(s| has) {messages} messages"):
        list(read_episodes(recordings / "rosbag2" / bag))


def test_fewer_messages_than_a_bag_lists_is_an_error(tmp_path):
    metadata = write_bag(tmp_path / "a") / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("message_count: 12", "message_count: 13"))
    with pytest.raises(DataError, match="lists 13 messages, but 12"):
        list(read_episodes(tmp_path))
