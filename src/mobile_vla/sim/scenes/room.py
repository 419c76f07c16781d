"""A scene of meshes as the room of a world."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.motion import Pose
from mobile_vla.sim.hardware import SCAN_HEIGHT
from mobile_vla.sim.scenes.movers import Box, Mover
from mobile_vla.sim.scenes.names import is_building
from mobile_vla.sim.scenes.sources import LoadedScene, Source, loaded
from mobile_vla.sim.world import Room, Thing


@dataclass(frozen=True)
class MeshRoom(Room):
    """It has no `things`: a goal's target is an index into the scene's objects, and any of that name will do."""

    half_x: float = 0.0
    half_y: float = 0.0
    source: Source = field(kw_only=True)
    movers: tuple[Mover, ...] = ()
    boxes: tuple[Box, ...] = ()
    """The movers, where they stand now."""

    @property
    def contents(self) -> LoadedScene:
        return loaded(self.source)

    @property
    def changes(self) -> bool:
        return bool(self.movers)

    def at(self, time_s: float) -> "MeshRoom":
        return replace(self, boxes=tuple(filter(None, (mover.at(time_s) for mover in self.movers))))

    def describe(self) -> str:
        names = sorted({thing.name for thing in self.contents.scene.objects if not is_building(thing.name)})
        return f"The scene {self.source.name} holds: {', '.join(names) or 'nothing with a name'}."

    def clearance(self, x: ArrayLike, y: ArrayLike, ignoring: Thing | None = None) -> NDArray[np.float64]:
        nearest = self.contents.occupancy.clearance(x, y)
        for box in self.boxes:
            nearest = np.minimum(nearest, box.footprint.distance(x, y))
        return nearest

    def ranges(self, pose: Pose, bearings: NDArray[np.float64], farthest_m: float) -> NDArray[np.float64]:
        occupancy, headings = self.contents.occupancy, pose.yaw + bearings
        ranges = occupancy.fine_grid.ranges(occupancy.scanned, pose.x, pose.y, headings, farthest_m)
        for box in self.boxes:
            rays = np.stack([np.cos(headings), np.sin(headings), np.zeros_like(headings)], axis=-1)
            ranges = np.minimum(ranges, box.hits(np.array([pose.x, pose.y, SCAN_HEIGHT]), rays)[0])
        return np.where(ranges <= farthest_m, ranges, np.inf)
