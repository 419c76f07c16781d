"""A window that shows frames as they come."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import PIL.Image
from matplotlib.backends import BackendFilter, backend_registry


def has_screen() -> bool:
    """Matplotlib settles on a backend that only writes files where it can open no window."""
    return matplotlib.get_backend().lower() in backend_registry.list_builtin(BackendFilter.INTERACTIVE)


class LiveView:
    def __init__(self) -> None:
        self._figure = plt.figure("mobile-vla", figsize=(9, 4.6))
        self._axes = self._figure.add_axes((0, 0, 1, 1))

    @property
    def closed(self) -> bool:
        return not plt.fignum_exists(self._figure.number)

    def show(self, frame: PIL.Image.Image, duration_s: float) -> None:
        self._axes.clear()
        self._axes.set_axis_off()
        self._axes.imshow(np.asarray(frame))
        plt.pause(duration_s)
