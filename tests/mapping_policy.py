"""A policy that needs a camera, gives a whole decision, and keeps what it was given."""

import numpy as np

from mobile_vla import Camera, ContinuousSpace, Decision, PolicySpec, Pose, Twist
from mobile_vla.core.errors import InputError
from mobile_vla.core.map_view import FREE, OBSTACLE, Candidate, MapView

CAMERA = Camera(fov_deg=80, height_m=0.4, pitch_deg=5, ahead_m=0.1)


def room():
    """6 m by 4 m, with a part of a wall across it, and the robot in its lower left quarter."""
    cells = np.zeros((200, 160), np.uint8)
    cells[40:160, 40:120] = OBSTACLE
    cells[42:158, 42:118] = FREE
    cells[99:101, 40:90] = OBSTACLE
    candidates = (Candidate(2, -1, 0.92, "confirmed"), Candidate(-2, 1.5, 0.4, "possible"))
    return MapView(cells, (-5, -4), 0.05, Pose(-2, -1, 0.5), ((-1, 1), (1, 1), (1.6, -0.5)), candidates)


class MappingPolicy:
    spec = PolicySpec(
        units="si",
        control_period_s=0.4,
        action_space=ContinuousSpace(limits=(0.5, 0, 1)),
        image_size=(8, 8),
        needs_camera=True,
        time_limit_s=300,
        distance_limit_m=100,
    )

    def __init__(self):
        self.given, self.starts = [], 0

    def start(self, instruction):
        self.starts += 1
        return self

    def step(self, rgb, context=None):
        if context is None or context.camera is None:
            raise InputError("It needs a camera.")
        self.given.append((rgb, context))
        floor, grounding = np.zeros((2, 12, 16), np.float32)
        floor[9:], grounding[4:7, 1:4] = 1, 0.9
        return Decision(
            Twist(0.2, 0, 0.3), 0.4, label="going to the sofa", grounding=grounding, floor=floor, map=room()
        )
