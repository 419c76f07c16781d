"""One decision as a picture: the frame with its heatmaps, the map, the motion and the words."""

import textwrap

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageOps

from mobile_vla.core.map_drawing import PATH_COLOUR, ROBOT_COLOUR, draw_map, font
from mobile_vla.core.motion import Pose, Twist
from mobile_vla.core.overlay import with_heatmaps
from mobile_vla.core.policy import Decision
from mobile_vla.video.preview.deciding import Preview

# Every picture has one size, as the frames of a film must.
_FRAME_SIZE = (640, 480)
_PANEL = 480
_TEXT_HEIGHT = 128
_LINE_HEIGHT = 23
_LINE_LENGTH = 128
_MOTION_S = 2.0
_INK, _QUIET, _PAPER = (29, 35, 41), (85, 96, 107), (238, 241, 244)


def draw_preview(preview: Preview, instruction: str, sentences: str) -> PIL.Image.Image:
    decision, (width, height) = preview.decision, _FRAME_SIZE
    picture = PIL.Image.new("RGB", (width + _PANEL, height + _TEXT_HEIGHT), "white")
    frame = PIL.Image.fromarray(with_heatmaps(preview.shot.rgb, decision))
    picture.paste(PIL.ImageOps.pad(frame, _FRAME_SIZE, color=_INK))
    picture.paste(draw_map(decision.map, _PANEL) if decision.map else _draw_motion(decision), (width, 0))
    pen = PIL.ImageDraw.Draw(picture)
    heading = textwrap.shorten(f'{preview.shot.name}: "{instruction}"', 84, placeholder="...")
    pen.text((12, height + 8), heading, _INK, font(19))
    legend = ["green: free floor"] * (decision.floor is not None) + ["cyan: named"] * (decision.grounding is not None)
    pen.text((picture.width - 12, height + 11), "    ".join(legend), _QUIET, font(15), "ra")
    for number, line in enumerate(textwrap.wrap(sentences, _LINE_LENGTH, max_lines=3, placeholder=" ...")):
        pen.text((12, height + 42 + number * _LINE_HEIGHT), line, _INK, font(17))
    return picture


def _draw_motion(decision: Decision) -> PIL.Image.Image:
    """From above, with ahead upwards: where the twist would lead, and the heading there."""
    size = 2 * _PANEL
    picture = PIL.Image.new("RGB", (size, size), _PAPER)
    pen = PIL.ImageDraw.Draw(picture)
    poses = [Pose().advanced(decision.twist, time_s) for time_s in np.linspace(0, _MOTION_S, 24)]
    scale = 0.36 * size / max(*(max(abs(pose.x), abs(pose.y)) for pose in poses), 1.0)

    def pixel(pose: Pose) -> tuple[float, float]:
        return size / 2 - pose.y * scale, size / 2 - pose.x * scale

    pen.line([pixel(pose) for pose in poses], PATH_COLOUR, 10, joint="curve")
    for pose, colour in ((poses[0], (170, 178, 187)), (poses[-1], ROBOT_COLOUR)):
        corners = ((60, 0), (-36, 34), (-16, 0), (-36, -34))
        pen.polygon([pixel(pose.advanced(Twist(*corner), 1 / scale)) for corner in corners], colour)
    pen.text((size / 2, size - 24), f"The motion from above, if held for {_MOTION_S:g} s", _QUIET, font(30), "ms")
    return picture.reduce(2)
