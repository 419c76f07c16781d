"""ROS image messages, from a bag or from a live topic."""

import struct
from typing import Any

import numpy as np

from mobile_vla.core.depth_images import Depth, decode_png, to_metres
from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.images import Image, check_size, decode_image

# For each encoding: the bytes in a pixel, and where red, green and blue are among them.
_ENCODINGS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}
_DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_COMPRESSED_DEPTH_HEADER = struct.Struct("<iff")


def image_of(message: Any) -> Image:
    """`sensor_msgs/Image` or `sensor_msgs/CompressedImage`."""
    if not hasattr(message, "encoding"):
        return decode_image(bytes(message.data))
    depth, channels = choose("image encoding", message.encoding, _ENCODINGS)
    return _pixel_bytes(message, depth).reshape(message.height, message.width, depth).take(channels, axis=2)


def depth_of(message: Any) -> Depth:
    """Metres, from a `sensor_msgs/Image` as REP 118 has it, or from the PNG of the transport `compressedDepth`."""
    if not hasattr(message, "encoding"):
        return _decompressed_depth(message.format, bytes(message.data))
    kind = np.dtype(
        (">" if message.is_bigendian else "<") + choose("depth encoding", message.encoding, _DEPTH_ENCODINGS)
    )
    values = np.ascontiguousarray(_pixel_bytes(message, kind.itemsize)).view(kind)
    return values.astype(np.float32) if kind.kind == "f" else to_metres(values.astype(np.uint16))


def _decompressed_depth(description: str, data: bytes) -> Depth:
    if "rvl" in description:
        raise InputError("The depth topic is compressed as RVL. Set its format to png, or give the raw topic.")
    values = decode_png(data[_COMPRESSED_DEPTH_HEADER.size :])
    if not description.startswith("32FC1"):
        return to_metres(values)
    # Floats are sent as quantised inverse depth.
    _, scale, offset = _COMPRESSED_DEPTH_HEADER.unpack_from(data)
    return np.divide(scale, values - np.float32(offset), out=np.zeros(values.shape, np.float32), where=values > 0)


def _pixel_bytes(message: Any, depth: int) -> np.ndarray:
    """(height, width * depth), without the padding of each row. `depth` is the bytes in a pixel."""
    check_size(message.height, message.width)
    if message.step < message.width * depth or len(message.data) != message.height * message.step:
        raise InputError(f"The image has {len(message.data)} bytes, which do not fit its size and step.")
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    return rows[:, : message.width * depth]
