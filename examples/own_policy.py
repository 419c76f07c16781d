"""A policy of your own: it drives to the reddest thing in view, whatever it is told, and avoids nothing.

From the top of the checkout:

    mobile-vla drive examples.own_policy:RedSeeker "go to the red box" --seed 3
    mobile-vla eval examples.own_policy:RedSeeker --suite objects --episodes 10
    mobile-vla serve examples.own_policy:RedSeeker
"""

import numpy as np

from mobile_vla import Context, ContinuousSpace, Decision, PolicySpec, Twist

PERIOD_S = 0.4
NEAR_SHARE = 0.03
"""It has arrived when red fills this much of the picture."""


class RedSeeker:
    spec = PolicySpec(
        units="si",
        control_period_s=PERIOD_S,
        action_space=ContinuousSpace(limits=(0.3, 0.0, 1.0)),
        image_size=(96, 128),
    )

    def start(self, instruction: str) -> "RedSession":
        return RedSession()


class RedSession:
    """A session holds all that is remembered between steps: here, on which side red was last seen."""

    def __init__(self) -> None:
        self.search_rate = 0.8

    def step(self, rgb: np.ndarray, context: Context | None = None) -> Decision:
        red, green, blue = np.moveaxis(rgb.astype(np.float32), 2, 0)
        mask = ((red > 60) & (red > 2.2 * np.maximum(green, blue))).astype(np.float32)
        if mask.mean() < 0.0005:
            return Decision(Twist(angular_z=self.search_rate), PERIOD_S, label="searching", grounding=mask)
        if mask.mean() > NEAR_SHARE:
            return Decision(Twist(), PERIOD_S, done=True, grounding=mask)
        leftwards = 1 - 2 * float(np.nonzero(mask)[1].mean()) / mask.shape[1]
        self.search_rate = 0.8 if leftwards > 0 else -0.8
        twist = Twist(linear_x=0.3 * (1 - abs(leftwards)), angular_z=leftwards)
        return Decision(twist, PERIOD_S, label="approaching", grounding=mask)
