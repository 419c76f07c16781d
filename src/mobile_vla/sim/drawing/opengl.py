"""Off-screen drawing, with no screen or GPU needed.

One thread owns the one OpenGL context. Mesa's software renderer crashes now and then when two contexts draw at
once, and a context of our own never disturbs one that the caller has made current.
"""

import os
import sys
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.errors import SetupError
from mobile_vla.core.images import Image

_MODELS_KEPT = 16


def draw(model: mujoco.MjModel, view: mujoco.MjvScene, size: tuple[int, int]) -> Image:
    """A picture of (height, width). Any thread may ask."""
    return _painter.draw(model, view, size, None)


def draw_with_depth(
    model: mujoco.MjModel, view: mujoco.MjvScene, size: tuple[int, int]
) -> tuple[Image, NDArray[np.float32]]:
    """The picture, and its depth in metres along the optical axis, which is 0 where there is nothing."""
    buffer = np.empty(size, np.float32)
    rgb = _painter.draw(model, view, size, buffer)
    near, far = view.camera[0].frustum_near, view.camera[0].frustum_far
    # The buffer runs from 1 at the near plane to 0 at the far one.
    return rgb, np.where(buffer > 0, near * far / (near + buffer * (far - near)), 0)[::-1].copy()


class _Painter:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._thread = ThreadPoolExecutor(1, "opengl")
        self._gl: Any = None
        self._uploaded: OrderedDict[mujoco.MjModel, mujoco.MjrContext] = OrderedDict()

    def draw(
        self, model: mujoco.MjModel, view: mujoco.MjvScene, size: tuple[int, int], depth: np.ndarray | None
    ) -> Image:
        return np.ascontiguousarray(self._thread.submit(self._draw, model, view, size, depth).result()[::-1])

    def _draw(
        self, model: mujoco.MjModel, view: mujoco.MjvScene, size: tuple[int, int], depth: np.ndarray | None
    ) -> Image:
        if self._gl is None:
            self._gl = _new_context()
        if model not in self._uploaded:
            if len(self._uploaded) == _MODELS_KEPT:
                self._uploaded.popitem(last=False)[1].free()
            self._uploaded[model] = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
            self._uploaded[model].readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self._uploaded.move_to_end(model)
        context = self._uploaded[model]
        viewport, pixels = mujoco.MjrRect(0, 0, size[1], size[0]), np.empty((*size, 3), np.uint8)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(viewport, view, context)
        mujoco.mjr_readPixels(pixels, depth, viewport, context)
        return pixels


_painter = _Painter()
if hasattr(os, "register_at_fork"):
    # A forked process, such as a vector environment's worker, inherits no threads.
    os.register_at_fork(after_in_child=_painter.forget)


def _new_context() -> Any:
    try:
        if sys.platform == "linux" and "MUJOCO_GL" not in os.environ:
            from mujoco.egl import GLContext

            context = GLContext(1, 1)
        else:
            context = mujoco.GLContext(1, 1)
        context.make_current()
    except Exception as error:  # PyOpenGL reports a missing library as any of several unrelated errors.
        raise SetupError(
            f"The simulator cannot start OpenGL ({error}). On Debian or Ubuntu, install the EGL libraries: "
            "sudo apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
        ) from error
    return context
