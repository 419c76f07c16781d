"""Times the navigator's steps in the first 40 s of an episode of a scene, with each sensor, as it runs on a robot.

python benchmarks/navigator_step.py SCENE
"""

import sys
import time
from dataclasses import replace

import numpy as np

from mobile_vla import load_policy
from mobile_vla.locomotion.bases import base_named
from mobile_vla.sim.rigging import Rigging
from mobile_vla.sim.scenes.suite import SceneSuite
from mobile_vla.sim.trial import Trial

policy, world = load_policy("navigator"), SceneSuite.of([sys.argv[1]]).world("evaluation", 0, 0)
for sensors in ("rgb", "scan", "depth"):
    trial, session = Trial(base_named("diff")(Rigging(sensors).apply(world)), 40), policy.start(world.goal.instruction)
    times_ms = []
    while trial.outcome is None:
        seen = trial.base.observe()
        context, began_s = replace(trial.context(seen), real_time=True), time.perf_counter()
        decision = session.step(seen.rgb, context)
        times_ms.append(1000 * (time.perf_counter() - began_s))
        trial.carry_out(decision)
    # The first step loads the compiled planner, and the control loop spends it while the robot stands.
    print(
        f"{sensors}: mean {np.mean(times_ms[1:]):.0f} ms, longest {max(times_ms[1:]):.0f} ms, in {len(times_ms)} steps"
    )
