"""How truly commands end on a base that makes 85% of its speed, and how long it waits for a planner of 0.4 s.

python -m scripts.command_errors
"""

import math

from tests.control.test_manoeuvre import TOUR, SlowBase, drive

THINKING_S, DELAYS_S = 0.4, (0.0, 0.05, 0.1, 0.15)
GOALS = {f"forward {cm} cm": (cm / 100, 0) for cm in (25, 50, 75, 200)}
GOALS |= {f"turn left {degrees}°": (0, degrees) for degrees in (15, 30, 45, 90)}

for odometry in (True, False):
    metres, degrees, idle = [], [], []
    for delay_s in DELAYS_S:
        for text, (ahead, turned) in GOALS.items():
            drive(base := SlowBase(delay_s, odometry), [text], THINKING_S)
            metres.append(math.dist(base.pose[:2], (ahead, 0)))
            degrees.append(abs(math.degrees(base.pose.yaw) - turned))
        drive(base := SlowBase(delay_s, odometry), TOUR, THINKING_S)
        idle.append(base.idle_share)
    print(
        f"By {'odometry' if odometry else 'time'}, at most: "
        f"{100 * max(metres):.1f} cm, {max(degrees):.1f} degrees, idle {max(idle):.1%}."
    )
