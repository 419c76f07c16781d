"""Draws docs/robot.gif: the shipped policy on the first episodes of each suite, however they end."""

from pathlib import Path

import PIL.ImageOps

from mobile_vla import load_policy
from mobile_vla.core.pages import animation
from mobile_vla.evaluation.reports.replay import replay_frames
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.suites import Suite

policy, frames = load_policy("default"), []
for name, episode in (("objects", 0), ("objects", 1), ("detour", 0), ("detour", 1)):
    shown = replay_frames(roll_out(policy, Suite.named(name).world("evaluation", 0, episode), "diff", 60))
    frames += [PIL.ImageOps.pad(frame, (600, 256), color="white") for frame in shown + shown[-1:] * 4]
Path("docs/robot.gif").write_bytes(animation(frames, "GIF"))
