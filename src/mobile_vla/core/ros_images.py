"""ROS image messages, from a bag or from a live topic."""

from typing import Any

import numpy as np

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


def image_of(message: Any) -> Image:
    """`sensor_msgs/Image` or `sensor_msgs/CompressedImage`."""
    if not hasattr(message, "encoding"):
        return decode_image(bytes(message.data))
    depth, channels = choose("image encoding", message.encoding, _ENCODINGS)
    check_size(message.height, message.width)
    if message.step < message.width * depth or len(message.data) != message.height * message.step:
        raise InputError(f"The image has {len(message.data)} bytes, which do not fit its size and step.")
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    return rows[:, : message.width * depth].reshape(message.height, message.width, depth).take(channels, axis=2)
