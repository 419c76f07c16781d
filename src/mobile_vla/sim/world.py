"""A generated room, and what a robot can be asked to do in it. Plain data: nothing here renders."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.actions import Triple
from mobile_vla.core.episode import Side, Traits
from mobile_vla.core.motion import Pose
from mobile_vla.sim.appearance import Look
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import Camera, Motors, Sensors
from mobile_vla.sim.kinds import Part
from mobile_vla.sim.wandering import Wander

SUCCESS_RADIUS = 1.0
_ARRIVED_M = 0.02


@dataclass(frozen=True)
class Thing:
    colour: str
    kind: str
    rgb: Triple
    parts: tuple[Part, ...]
    footprint: Footprint

    @property
    def traits(self) -> Traits:
        return Traits(colour=self.colour, kind=self.kind)


@dataclass(frozen=True)
class Barrier:
    """The obstacle of a detour. Its own x axis points from the start to the target, so its y axis points left."""

    footprint: Footprint
    height: float

    def is_behind(self, x: float, y: float) -> bool:
        return bool(self.footprint.local(x, y)[0] > 0)


@dataclass(frozen=True)
class Room:
    """The floor spans `±half_x` by `±half_y`."""

    half_x: float
    half_y: float
    things: tuple[Thing, ...] = ()
    barrier: Barrier | None = None
    walls: tuple[Footprint, ...] = ()
    """The inner ones, of a house."""

    @property
    def changes(self) -> bool:
        """Whether `at` depends on the time."""
        return False

    def at(self, time_s: float) -> "Room":
        return self

    def describe(self) -> str:
        things = ", ".join(f"{thing.colour} {thing.kind}" for thing in self.things)
        return f"The {'house' if self.walls else 'room'} holds: {things}."

    def clearance(self, x: ArrayLike, y: ArrayLike, ignoring: Thing | None = None) -> NDArray[np.float64]:
        """From points to the nearest wall, thing or barrier."""
        nearest = np.minimum(self.half_x - np.abs(x), self.half_y - np.abs(y))
        for wall in self.walls:
            nearest = np.minimum(nearest, wall.distance(x, y))
        for solid in (*self.things, self.barrier):
            if solid is not None and solid is not ignoring:
                nearest = np.minimum(nearest, solid.footprint.distance(x, y))
        return nearest

    def ranges(self, pose: Pose, bearings: NDArray[np.float64], farthest_m: float) -> NDArray[np.float64]:
        """What a perfect range finder at `pose` measures, or infinity. It steps along each ray by the clearance."""
        cos, sin, ranges = np.cos(pose.yaw + bearings), np.sin(pose.yaw + bearings), np.zeros(len(bearings))
        for _ in range(25):
            step = self.clearance(pose.x + ranges * cos, pose.y + ranges * sin)
            ranges += step
        # A ray that grazes a surface has not arrived yet.
        return np.where((ranges <= farthest_m) & (step < _ARRIVED_M), ranges, np.inf)


@dataclass(frozen=True)
class Goal:
    target: int | None
    """An index into the room's things, or None if it names something that is not there."""
    instruction: str
    named: Traits
    """The traits that the instruction mentions."""
    side: Side | None = None
    area: Footprint | None = None
    """In a house, the room that the instruction leads to."""
    last_clause: str | None = None


@dataclass(frozen=True)
class World:
    number: int
    room: Room
    look: Look | None
    """A scene of meshes brings its own."""
    camera: Camera
    motors: Motors
    start: Pose
    goals: tuple[Goal, ...]
    """The goal that is asked, then the control's wrong goal, then any others."""
    noise_seed: int
    wander: Wander | None = None
    """If given, the first thing goes this way, and each goal is to follow its target."""
    sensors: Sensors = "rgb"

    def room_at(self, time_s: float) -> Room:
        if self.wander is None:
            return self.room.at(time_s)
        (first, *rest), place = self.room.things, complex(self.wander.at(time_s))
        moved = replace(first, footprint=replace(first.footprint, x=place.real, y=place.imag))
        return replace(self.room, things=(moved, *rest))

    @property
    def goal(self) -> Goal:
        return self.goals[0]

    @property
    def wrong_goal(self) -> Goal:
        return self.goals[1]

    @property
    def target(self) -> Thing | None:
        return None if self.goal.target is None or not self.room.things else self.room.things[self.goal.target]
