"""Windows of history and chunks of future. Every frame has both, the first and the last included."""

import numpy as np
from numpy.typing import NDArray


def history(frames: NDArray[np.int64], window: int) -> NDArray[np.int64]:
    """(..., window) frame numbers, oldest first, ending at each of `frames`. The first frame fills in for
    the time before the episode, as if the robot had been standing there."""
    return np.maximum(frames[..., None] + np.arange(1 - window, 1), 0)


def future(frames: NDArray[np.int64], chunk: int, end: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """(..., chunk) frame numbers starting at each of `frames`, and which of them come before `end`."""
    ahead = frames[..., None] + np.arange(chunk)
    return np.minimum(ahead, end - 1), ahead < end


def since_the_start(frame: int, window: int) -> NDArray[np.int64]:
    """`window` frame numbers, evenly spread from the first frame to `frame`."""
    return np.linspace(0, frame, window).astype(np.int64)
