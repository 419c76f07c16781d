"""Every simulated robot, on wheels or on legs, by its name."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from mobile_vla.core.errors import choose
from mobile_vla.locomotion.gait import SHIPPED, Gait, is_gait
from mobile_vla.locomotion.legged_base import LeggedBase
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.world import World

_gait = cache(Gait)

BASES: dict[str, Callable[[World], SimulatedBase]] = {
    "omni": partial(SimulatedBase, kind="omni"),
    "diff": partial(SimulatedBase, kind="diff"),
    # The rooms' floors are level, so a height map would show nothing.
    "go2": lambda world: LeggedBase(world, _gait(SHIPPED / "blind")),
}


def base_named(name: str) -> Callable[[World], SimulatedBase]:
    """Or the folder of a gait, for the robot that it walks."""
    if name not in BASES and is_gait(name):
        return partial(LeggedBase, gait=_gait(Path(name).resolve()))
    return choose("robot", name, BASES)
