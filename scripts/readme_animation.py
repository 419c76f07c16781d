"""Draws docs/robot.gif: the navigator, with only a camera, on the demo's episode, however it ends."""

from pathlib import Path

from mobile_vla import load_policy
from mobile_vla.core.pages import animation
from mobile_vla.evaluation.reports.replay import replay_frames
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.scenes.staging import stage_in_scene
from mobile_vla.sim.scenes.suite import SceneSuite

suite = SceneSuite()
rollout = roll_out(load_policy("navigator"), stage_in_scene(suite, "go to the sofa", 0), "diff", suite.time_limit_s)
print(rollout.outcome)
Path("docs/robot.gif").write_bytes(animation(replay_frames(rollout), "GIF"))
