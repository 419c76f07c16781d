"""Injects each fault into `drive --robot ros2`, and times the zero as a subscriber of /cmd_vel hears it.

After `make peers`: python -m scripts.stop_times
"""

import tempfile
from pathlib import Path

from tests.control.test_ros2 import base_hears

# How long after its injection each fault can first be told from normal running, at the default limits.
DETECTABLE_AFTER_S = {"SIGINT": 0, "SIGTERM": 0, "emergency": 0, "obstacle": 0, "camera": 0.5}
# These two are injected into the next request, which comes one control period after the last.
DETECTABLE_AFTER_S |= {"server": 0.4, "slow": 0.4}

for fault, detectable_s in DETECTABLE_AFTER_S.items():
    with tempfile.TemporaryDirectory() as folder:
        heard = base_hears(Path(folder), fault)
    last_motion = max(index for index, (_, speed) in enumerate(heard["commands"]) if speed)
    after_s = heard["commands"][last_motion + 1][0] - heard["fault_at"]
    print(f"{fault}: zero {after_s:.2f} s after injection; it is detectable from {detectable_s} s", flush=True)
