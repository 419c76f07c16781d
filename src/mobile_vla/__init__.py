"""Turn a camera and a sentence into robot motion."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mobile_vla.core.actions import ContinuousSpace
    from mobile_vla.core.body import Body
    from mobile_vla.core.camera import Camera, Intrinsics
    from mobile_vla.core.episode import Episode
    from mobile_vla.core.errors import MobileVLAError
    from mobile_vla.core.motion import Pose, Twist
    from mobile_vla.core.policy import Context, Decision, Policy, PolicySpec, Session
    from mobile_vla.core.robot import Robot
    from mobile_vla.data.reading import read_episodes
    from mobile_vla.loading import load_policy

__all__ = [
    "Body",
    "Camera",
    "Context",
    "ContinuousSpace",
    "Decision",
    "Episode",
    "Intrinsics",
    "MobileVLAError",
    "Policy",
    "PolicySpec",
    "Pose",
    "Robot",
    "Session",
    "Twist",
    "load_policy",
    "read_episodes",
]

# Imported on first use, so that `mobile-vla --help` loads no numerical library.
_HOMES = (
    "core.errors",
    "core.motion",
    "core.actions",
    "core.camera",
    "core.body",
    "core.policy",
    "core.robot",
    "core.episode",
    "loading",
    "data.reading",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
