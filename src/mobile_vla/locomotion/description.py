"""All that is particular to one legged robot."""

from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.actions import Triple

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Joint:
    name: str
    rest: float
    """Its angle in the standing pose."""
    lift: float
    """What the gait clock adds to that at the top of a swing."""
    max_torque: float
    sideways: bool = False
    """Whether it moves the foot sideways, so that its angle changes sign in a mirror."""


@dataclass(frozen=True)
class Leg:
    joints: tuple[Joint, ...]
    stance: tuple[float, float]
    """Where its foot rests, ahead and to the left of the trunk's origin."""
    swings_first: bool


@dataclass(frozen=True)
class LeggedRobot:
    build: Callable[[], mujoco.MjSpec]
    """A model with one free body, the trunk, and these joints."""
    legs: tuple[Leg, ...]
    """In pairs, left then right. The two of a pair swing in turn."""
    stiffness: float
    damping: float
    height: float
    """Of the trunk's origin above the ground, while it walks."""
    foot_radius: float
    stride_steps: int
    """Control steps in one cycle of the gait clock. Even."""
    camera: Triple
    lidar: Triple
    lidar_pitch: float
    outline: tuple[Triple, ...]
    """Discs (ahead, left, radius) that cover the trunk from above, the foremost first."""

    @property
    def joints(self) -> tuple[Joint, ...]:
        return tuple(joint for leg in self.legs for joint in leg.joints)

    @property
    def rest(self) -> Floats:
        return np.array([joint.rest for joint in self.joints])
