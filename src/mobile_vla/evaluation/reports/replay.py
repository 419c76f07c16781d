"""Replays: what the camera saw, with the policy's heatmaps over it; the policy's map; and the truth from above."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
import PIL.Image
import PIL.ImageDraw

from mobile_vla.core.images import Image
from mobile_vla.core.map_drawing import draw_map, font
from mobile_vla.core.motion import Pose
from mobile_vla.core.overlay import with_heatmaps
from mobile_vla.core.policy import Decision
from mobile_vla.evaluation.causes import true_candidates, true_path
from mobile_vla.evaluation.rollout import Rollout
from mobile_vla.sim.drawing.mesh_view import view_of
from mobile_vla.sim.drawing.overhead import draw_overhead
from mobile_vla.sim.drawing.plan_view import draw_plan
from mobile_vla.sim.language.korean import english_names
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.world import Goal, Room

_HEIGHT = 216
_LINE = 18
_MOST_FRAMES = 50
_PATH_SIZE = 200


def replay_frame(
    room: Room,
    instruction: str,
    rgb: Image,
    decision: Decision,
    path: Sequence[Pose],
    goal: Goal | None = None,
    with_map: bool = False,
) -> PIL.Image.Image:
    """`with_map` keeps the map's place when this decision has none, since a film's frames are all of one size."""
    view = PIL.Image.fromarray(with_heatmaps(rgb, decision))
    panels = [view.resize((round(view.width * _HEIGHT / view.height), _HEIGHT), PIL.Image.Resampling.BILINEAR)]
    if decision.map or with_map:
        believed = draw_map(decision.map, _HEIGHT) if decision.map else PIL.Image.new("RGB", (_HEIGHT,) * 2, "white")
        panels.append(_titled(believed, "its map"))
    if isinstance(room, MeshRoom):
        panels.append(_titled(_truth(room, goal, path, decision, path[-1], _HEIGHT), "the truth"))
    else:
        panels.append(draw_overhead(room, path, _HEIGHT))
    if not instruction.isascii() and (names := english_names(instruction)):
        instruction = f"In Korean: {names}"  # Pillow's font has no Hangul.
    width = sum(panel.width for panel in panels)
    lines = textwrap.wrap(instruction, math.floor(0.9 * len(instruction) * width / font(14).getlength(instruction)))
    frame = PIL.Image.new("RGB", (width, _HEIGHT + _LINE * (len(lines) + 1) + 4), "white")
    frame.paste(_side_by_side(panels))
    pen = PIL.ImageDraw.Draw(frame)
    for number, line in enumerate(lines):
        pen.text((6, _HEIGHT + 3 + _LINE * number), line, "black", font(14))
    pen.text((6, _HEIGHT + 4 + _LINE * len(lines)), _doing(decision), "dimgrey", font(12))
    return frame


def replay_frames(rollout: Rollout, most: int = _MOST_FRAMES, instruction: str | None = None) -> list[PIL.Image.Image]:
    """Renders the episode again from its poses. A long one is thinned.

    Give `instruction` if the policy was told something that is not the world's goal. No goal is shown then.
    """
    world, view, pictured = rollout.world, view_of(rollout.world), rollout.pictured
    steps = [pictured[round(index)] for index in np.linspace(0, len(pictured) - 1, min(len(pictured), most))]
    with_map, goal = any(rollout.decisions[t].map for t in steps), None if instruction else world.goal
    frames = []
    for t in steps:
        view.place(room := world.room_at(rollout.times_s[t]))
        rgb, path, told = view.rgb(rollout.poses[t]), rollout.poses[: t + 1], instruction or world.goal.instruction
        frames.append(replay_frame(room, told, rgb, rollout.decisions[t], path, goal, with_map))
    return frames


def final_picture(rollout: Rollout) -> PIL.Image.Image:
    """The whole path from above, beside the policy's last map if it has one."""
    world, last = rollout.world, rollout.decisions[-1]
    if isinstance(room := world.room_at(rollout.outcome.duration_s), MeshRoom):
        truth = _truth(room, world.goal, rollout.poses, last, rollout.poses[-2], _PATH_SIZE)
    else:
        truth = draw_overhead(world.room, rollout.poses, _PATH_SIZE, world.target, world.wander)
    return _side_by_side([draw_map(last.map, _PATH_SIZE), truth]) if last.map else truth


def _truth(
    room: MeshRoom, goal: Goal | None, path: Sequence[Pose], decision: Decision, decided_at: Pose, size: int
) -> PIL.Image.Image:
    name = goal.named.kind if goal else None
    return draw_plan(room, path, size, name, true_candidates(decision, decided_at), true_path(decision, decided_at))


def _doing(decision: Decision) -> str:
    x, y, yaw = np.round(decision.twist, 2) + 0.0
    doing = "arrived" if decision.done else f"x {x:+.2f} m/s   y {y:+.2f} m/s   yaw {yaw:+.2f} rad/s"
    if decision.command or decision.gave_up:
        return ": ".join(filter(None, [decision.label, "gave up" if decision.gave_up else decision.command]))
    if decision.map and decision.label:
        return decision.label if decision.done else f"{doing}   {decision.label}"
    return doing


def _titled(panel: PIL.Image.Image, title: str) -> PIL.Image.Image:
    PIL.ImageDraw.Draw(panel).text((5, 2), title, "black", font(11), stroke_width=2, stroke_fill="white")
    return panel


def _side_by_side(panels: Sequence[PIL.Image.Image]) -> PIL.Image.Image:
    return PIL.Image.fromarray(np.hstack([np.asarray(panel) for panel in panels]))
