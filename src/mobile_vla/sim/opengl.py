"""An OpenGL context for each thread, with no screen or GPU needed."""

import os
import sys
import threading
from typing import Any

import mujoco

from mobile_vla.core.errors import SetupError

# Each thread renders a world of its own, so Mesa's own worker threads would only compete with them.
os.environ.setdefault("LP_NUM_THREADS", "0")

_MODELS_KEPT = 4
_local = threading.local()
_creating = threading.Lock()


def _new_gl_context() -> Any:
    try:
        if sys.platform == "linux" and "MUJOCO_GL" not in os.environ:
            from mujoco.egl import GLContext

            return GLContext(1, 1)
        return mujoco.GLContext(1, 1)
    except Exception as error:  # PyOpenGL reports a missing library as any of several unrelated errors.
        raise SetupError(
            f"The simulator cannot start OpenGL ({error}). On Debian or Ubuntu, install the EGL libraries: "
            "sudo apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
        ) from error


class _Canvas:
    """Owns a thread's OpenGL objects, which must never be freed while another context is current."""

    def __init__(self) -> None:
        self._uploaded: list[tuple[mujoco.MjModel, mujoco.MjrContext]] = []
        with _creating:
            self._gl = _new_gl_context()

    def context_for(self, model: mujoco.MjModel) -> mujoco.MjrContext:
        self._gl.make_current()
        for known, context in self._uploaded:
            if known is model:
                return context
        if len(self._uploaded) == _MODELS_KEPT:
            self._uploaded.pop(0)[1].free()
        with _creating:
            context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        self._uploaded.append((model, context))
        return context


def current_context(model: mujoco.MjModel) -> mujoco.MjrContext:
    """Makes this thread ready to draw `model` off screen."""
    if not hasattr(_local, "canvas"):
        _local.canvas = _Canvas()
    return _local.canvas.context_for(model)
