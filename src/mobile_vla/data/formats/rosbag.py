"""ROS 1 and ROS 2 bags. A bag is one episode, and each frame gets the command that was in force when it came."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.extras import require_extra
from mobile_vla.core.images import JpegFrames, encode_jpeg
from mobile_vla.core.ros_images import image_of
from mobile_vla.core.settings import read_mapping
from mobile_vla.data.formats.base import (
    Format,
    Stored,
    check_length,
    pick_one,
    refuse_placeholder,
    single,
    typical_period,
)
from mobile_vla.data.options import ReadOptions

_CAMERAS = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_COMMANDS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
_JPEG = b"\xff\xd8"


def _claims(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and b"rosbag2_bagfile_information" in (
            path / "metadata.yaml"
        ).read_bytes()
    return path.suffix in (".bag", ".mcap", ".db3")


def _storage(path: Path) -> tuple[list[Path], int | None]:
    """What to open, and how many messages the bag says that it holds."""
    if not path.is_dir():
        refuse_placeholder(path)
        return [path], None
    info = read_mapping(path / "metadata.yaml")["rosbag2_bagfile_information"]
    files = [path / Path(name).name for name in info["relative_file_paths"]]
    for file in files:
        refuse_placeholder(file)
    # Opened by folder, rosbags yields nothing from some bags that ROS 2 wrote. Only compressed ones need the folder.
    return [path] if info.get("compression_mode", "").lower() in ("file", "message") else files, info["message_count"]


def _read(path: Path, name: str, options: ReadOptions) -> Stored:
    require_extra("rosbag", "Reading ROS bags", "rosbags")
    from rosbags.highlevel import AnyReader, AnyReaderError
    from rosbags.rosbag1 import ReaderError as Ros1Error
    from rosbags.rosbag2 import ReaderError as Ros2Error
    from rosbags.typesys import Stores, get_typestore

    files, promised = _storage(path)
    try:
        with AnyReader(files, default_typestore=get_typestore(Stores.LATEST)) as reader:
            return Stored(_episode(reader, name, promised, options))
    except (AnyReaderError, Ros1Error, Ros2Error) as error:
        raise DataError(f"it is cut short or damaged ({error}). Copy it again, or reindex it with ROS.") from error


def _episode(reader: Any, name: str, promised: int | None, options: ReadOptions) -> Episode:
    promised = reader.message_count if promised is None else promised
    counts = Counter((connection.topic, connection.msgtype) for connection, _, _ in reader.messages())
    if counts.total() != promised:
        raise DataError(f"it lists {promised} messages, but {counts.total()} can be read. Reindex it with ROS.")
    listing = ", ".join(f"{topic} ({count} of {kind})" for (topic, kind), count in sorted(counts.items()))
    holds = f"Its {promised} messages are on {listing}." if counts else "It has 0 messages."
    cameras, commands = (
        {topic: n for (topic, kind), n in counts.items() if kind in kinds} for kinds in (_CAMERAS, _COMMANDS)
    )
    if not cameras:
        raise DataError(f"it holds no camera. {holds} Record an Image or CompressedImage topic too.")
    if not commands:
        raise DataError(f"it holds no commands. {holds} Record a Twist or TwistStamped topic too.")
    camera = pick_one("camera", "--camera", cameras, options.camera)
    command = pick_one("command topic", "--twist-topic", commands, options.twist_topic)
    check_length(cameras[camera])

    jpegs, frame_times, twists, twist_times = [], [], [], []
    for connection, time_ns, raw in reader.messages(
        [each for each in reader.connections if each.topic in (camera, command)]
    ):
        message = reader.deserialize(raw, connection.msgtype)
        if connection.topic == command:
            twist = getattr(message, "twist", message)
            twists.append((twist.linear.x, twist.linear.y, twist.angular.z))
            twist_times.append(time_ns)
        else:
            is_jpeg = connection.msgtype == _CAMERAS[1] and bytes(message.data[:2]) == _JPEG
            jpegs.append(bytes(message.data) if is_jpeg else encode_jpeg(image_of(message)))
            frame_times.append(time_ns)

    in_force = np.searchsorted(twist_times, frame_times, side="right") - 1
    first = int(np.searchsorted(in_force, 0))
    if first == len(jpegs):
        raise DataError(f"every frame of {camera} comes before the first command on {command}.")
    timestamps = (np.array(frame_times[first:]) - frame_times[first]) / 1e9
    return Episode(
        name=name,
        images=JpegFrames(jpegs[first:]),
        actions=np.array(twists, np.float32)[in_force[first:]],
        instruction="",
        units="si",
        period_s=typical_period(timestamps, options),
        timestamps=timestamps,
    )


FORMAT = Format("ROS 1 and ROS 2 bags", _claims, single(_read))
