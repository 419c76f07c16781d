import math
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.core.parallel import parallel_map
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.hardware import Camera
from mobile_vla.sim.suites import Suite
from tests.sim import rooms


@pytest.mark.parametrize("antialiased", [False, True])
def test_picture_and_mask_show_a_ball_where_a_pinhole_would(antialiased):
    camera = Camera(0.8, 0.0, math.radians(90), (120, 240), antialiased)
    world = replace(rooms.world(rooms.ball(0, 0.8, rgb=(1, 0, 0))), camera=camera)
    renderer = Renderer(world)
    rgb, mask = renderer.rgb(world.start).astype(int), renderer.mask(world.start)
    expected = (0.5 + 0.6 / 2, 0.5 - 0.8 / 2 / 2)
    red = rgb[..., 0] > 3 * rgb[..., 1:].sum(axis=2) + 30
    assert (np.argwhere(red).mean(axis=0) + 0.5) / red.shape == pytest.approx(expected, abs=0.015)
    assert (np.argwhere(mask == FIRST_THING).mean(axis=0) + 0.5) / mask.shape == pytest.approx(expected, abs=0.015)
    assert set(np.unique(mask)) == {0, 1, FIRST_THING}


def test_threads_get_the_same_pictures_as_one_thread():
    def picture(index):
        world = Suite.named("objects").world("recording", 0, index)
        return Renderer(world).rgb(world.start).tobytes()

    assert list(parallel_map(picture, range(20))) == list(map(picture, range(20)))


@pytest.mark.skipif(sys.platform != "linux", reason="EGL is used on Linux only")
def test_a_missing_driver_is_named_with_its_install_command(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "MUJOCO_GL"}
    environment["__EGL_VENDOR_LIBRARY_FILENAMES"] = str(tmp_path / "none.json")
    command = [
        sys.executable,
        "-m",
        "mobile_vla",
        "data",
        "record",
        "--suite=objects",
        "--episodes=1",
        f"--out={tmp_path}",
    ]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and "apt-get install libegl1" in result.stderr and "Traceback" not in result.stderr
