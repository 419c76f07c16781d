"""Where scenes come from. A world holds only a source, so that a thousand rollouts do not hold their meshes."""

import json
import threading
import zlib
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

import numpy as np

from mobile_vla.sim.scenes.arrival import Arrival
from mobile_vla.sim.scenes.loading import load_scene, scene_name
from mobile_vla.sim.scenes.names import answers_to, is_goal
from mobile_vla.sim.scenes.occupancy import StoredOccupancy, occupancy_of
from mobile_vla.sim.scenes.renderer import SceneRenderer
from mobile_vla.sim.scenes.scene import Scene

_SCENES_KEPT = 5
_ARRIVALS_KEPT = 6


class LoadedScene:
    """A scene, with what is worked out from it once."""

    def __init__(self, scene: Scene, stored: StoredOccupancy | None = None) -> None:
        self.scene = scene
        self.occupancy = occupancy_of(scene, stored)
        self.drawing = threading.Lock()
        """Episodes on several threads share the one renderer."""
        self._arrivals: dict[str, Arrival] = {}
        self._finding = threading.Lock()

    @cached_property
    def renderer(self) -> SceneRenderer:
        return SceneRenderer(self.scene.model)

    def arrival(self, name: str) -> Arrival:
        with self._finding:
            if name not in self._arrivals:
                if len(self._arrivals) == _ARRIVALS_KEPT:
                    del self._arrivals[next(iter(self._arrivals))]
                objects = [thing for thing in self.scene.objects if answers_to(thing.name, name)]
                self._arrivals[name] = Arrival(self.occupancy, objects)
            return self._arrivals[name]

    @cached_property
    def goal_names(self) -> list[str]:
        """Those with an instance that is low enough, large enough and reachable."""
        x, y = (axis[::2, ::2][self.occupancy.reachable[::2, ::2]] for axis in self.occupancy.grid.centres())
        names: set[str] = set()
        for thing in filter(is_goal, self.scene.objects):
            if thing.name not in names and np.isfinite(Arrival(self.occupancy, [thing]).gap(x, y)).any():
                names.add(thing.name)
        return sorted(names)

    @cached_property
    def fingerprint(self) -> str:
        """Of its objects' names and places, to the centimetre."""
        objects = [(thing.name, [round(100 * edge) for edge in thing.footprint]) for thing in self.scene.objects]
        return f"{zlib.crc32(json.dumps(objects).encode()):08x}"


@dataclass(frozen=True)
class SceneFile:
    path: Path

    @property
    def name(self) -> str:
        return scene_name(self.path)

    def load(self) -> LoadedScene:
        return LoadedScene(*load_scene(self.path))


@dataclass(frozen=True)
class Home:
    number: int
    split: Literal["training", "evaluation"] = "evaluation"

    @property
    def name(self) -> str:
        return f"{'home' if self.split == 'evaluation' else 'training home'} {self.number}"

    def load(self) -> LoadedScene:
        from mobile_vla.sim.scenes.homes.generator import generate_home

        return LoadedScene(generate_home(self.number, self.split))


Source = SceneFile | Home

_loading = threading.Lock()
_in_use: WeakValueDictionary[Source, LoadedScene] = WeakValueDictionary()
_recent: deque[LoadedScene] = deque(maxlen=_SCENES_KEPT)


def loaded(source: Source) -> LoadedScene:
    """The last few are kept, and any that a simulated robot still stands in."""
    if (scene := _in_use.get(source)) is None:
        with _loading:
            if (scene := _in_use.get(source)) is None:
                scene = _in_use[source] = source.load()
                _recent.append(scene)
    return scene
