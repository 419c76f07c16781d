"""A video of a gait on each terrain."""

from pathlib import Path

import mujoco
import numpy as np
import PIL.Image
import PIL.ImageDraw

from mobile_vla.core.files import staged
from mobile_vla.core.pages import animation
from mobile_vla.core.progress import progress
from mobile_vla.locomotion.gait import Gait
from mobile_vla.locomotion.physics import CONTROL_STEP_S
from mobile_vla.locomotion.rig import build_rig
from mobile_vla.locomotion.trials import walk
from mobile_vla.sim.drawing.opengl import draw

FORMATS = {".webp": "WEBP", ".gif": "GIF"}
_SIZE = (270, 480)
_SECONDS = 6.0
_STEPS_PER_FRAME = 3
_DRAWN_SLABS = 4


def write_film(gait: Gait, terrains: list[str], seed: int, mjcf: Path | None, path: Path) -> None:
    """In real time, from a camera that follows the trunk. The suffix of `path` is one of FORMATS."""
    rig = build_rig(gait.robot, mjcf, _DRAWN_SLABS)
    model, data, camera = rig.model, mujoco.MjData(rig.model), mujoco.MjvCamera()
    model.vis.quality.offsamples, model.vis.quality.numquads, model.vis.headlight.ambient = 0, 1, 0.4
    view, options = mujoco.MjvScene(model, model.ngeom), mujoco.MjvOption()
    camera.distance, camera.elevation = 1.3, -22
    slabs, frames = model.body_mocapid[model.geom_bodyid] >= 0, []
    for terrain in progress(terrains, "Filming"):
        for step, (walker, stride) in enumerate(walk(gait, terrain, 1, seed, mjcf, _SECONDS)):
            if step % _STEPS_PER_FRAME:
                continue
            walker.walking.physics.pose_for_viewing(0, rig, data)
            chequer = np.floor(2 * data.mocap_pos[:, :2]).sum(axis=1) % 2
            model.geom_rgba[slabs, :3] = np.outer(1 + 0.15 * chequer, (0.6, 0.55, 0.45))
            if step == 0:
                camera.azimuth = np.degrees(stride.motion.yaw[0]) + 100  # From the side.
            camera.lookat = data.qpos[:3] - (0, 0, 0.08)
            mujoco.mjv_updateScene(model, data, options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, view)
            frames.append(PIL.Image.fromarray(draw(model, view, _SIZE)))
            speed, _, yaw_rate = stride.commands[0]
            caption = f"{terrain}: asked for {speed:.2f} m/s and {yaw_rate:+.2f} rad/s"
            PIL.ImageDraw.Draw(frames[-1]).text(
                (8, 6), caption, "white", font_size=14, stroke_width=2, stroke_fill="black"
            )
    with staged(path) as partial:
        partial.write_bytes(animation(frames, FORMATS[path.suffix.lower()], _STEPS_PER_FRAME * CONTROL_STEP_S))
