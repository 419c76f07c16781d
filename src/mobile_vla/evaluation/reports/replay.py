"""Replays: what the camera saw, with the policy's map over it, beside the path from above."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose
from mobile_vla.core.overlay import with_grounding
from mobile_vla.core.policy import Decision
from mobile_vla.evaluation.rollout import Rollout
from mobile_vla.sim.drawing.overhead import draw_overhead
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.language.korean import english_names
from mobile_vla.sim.world import Room

_HEIGHT = 216
_LINE = 18
_MOST_FRAMES = 50


def replay_frame(room: Room, instruction: str, rgb: Image, decision: Decision, path: Sequence[Pose]) -> PIL.Image.Image:
    view = PIL.Image.fromarray(with_grounding(rgb, decision.grounding))
    view = view.resize((round(view.width * _HEIGHT / view.height), _HEIGHT), PIL.Image.Resampling.BILINEAR)
    width, font = view.width + _HEIGHT, PIL.ImageFont.load_default(14)
    if not instruction.isascii() and (names := english_names(instruction)):
        instruction = f"In Korean: {names}"  # Pillow's font has no Hangul.
    lines = textwrap.wrap(instruction, math.floor(0.9 * len(instruction) * width / font.getlength(instruction)))
    frame = PIL.Image.new("RGB", (width, _HEIGHT + _LINE * (len(lines) + 1) + 4), "white")
    frame.paste(view)
    frame.paste(draw_overhead(room, path, _HEIGHT), (view.width, 0))
    x, y, yaw = np.round(decision.twist, 2) + 0.0
    doing = "arrived" if decision.done else f"x {x:+.2f} m/s   y {y:+.2f} m/s   yaw {yaw:+.2f} rad/s"
    if decision.command or decision.gave_up:
        doing = ": ".join(filter(None, [decision.label, "gave up" if decision.gave_up else decision.command]))
    pen = PIL.ImageDraw.Draw(frame)
    for number, line in enumerate(lines):
        pen.text((6, _HEIGHT + 3 + _LINE * number), line, "black", font)
    pen.text((6, _HEIGHT + 4 + _LINE * len(lines)), doing, "dimgrey", font_size=12)
    return frame


def replay_frames(rollout: Rollout) -> list[PIL.Image.Image]:
    """Renders the episode again from its poses. A long one is thinned."""
    world, renderer, count = rollout.world, Renderer(rollout.world), len(rollout.decisions)
    steps = np.linspace(0, count - 1, min(count, _MOST_FRAMES)).round().astype(int)
    frames = []
    for t in steps:
        renderer.place(room := world.room_at(rollout.times_s[t]))
        rgb, path = renderer.rgb(rollout.poses[t]), rollout.poses[: t + 1]
        frames.append(replay_frame(room, world.goal.instruction, rgb, rollout.decisions[t], path))
    return frames
