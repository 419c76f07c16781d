"""Small worlds laid out by the tests, whose answers can be worked out on paper."""

from dataclasses import replace

from mobile_vla.core.episode import Traits
from mobile_vla.core.motion import Pose
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import Motors
from mobile_vla.sim.kinds import Part
from mobile_vla.sim.suites import Suite
from mobile_vla.sim.world import Barrier, Goal, Room, Thing

IDEAL = Motors(1, 1, 0, 0)
BARRIER = Barrier(Footprint(0, 0, 0, 0.05, 0.5), 1.0)


def ball(x, y, colour="red", rgb=(1, 0, 0)):
    return Thing(colour, "ball", rgb, (Part("ellipsoid", (0.2,) * 3, (0, 0, 0.2)),), Footprint(x, y, radius=0.2))


def world(*things, start=(-2, 0, 0), barrier=None, side=None, motors=IDEAL):
    return replace(
        Suite.named("objects").world("recording", 0, 1),
        room=Room(3, 3, things or (ball(2, 0),), barrier),
        start=Pose(*start),
        goals=(Goal(0, "go", Traits(), side),),
        motors=motors,
    )
