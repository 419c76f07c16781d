"""Views with their backbone features, in shards on disk. Rendering resumes with the first shard that is missing."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path

import numpy as np

from mobile_vla.core.camera import Camera
from mobile_vla.core.files import staged
from mobile_vla.runtime.graphs import Graph
from mobile_vla.sim.scenes.homes.categories import Split
from mobile_vla.training.navigator.views import View, home_views, simple_views

_VIEWS_PER_HOME = 44
_SIMPLE_WORLDS, _VIEWS_PER_SIMPLE_WORLD = 2, 3


@dataclass(frozen=True, eq=False)
class Shard:
    """The fields of `View`, stacked."""

    rgb: np.ndarray
    features: np.ndarray
    lenses: np.ndarray
    """Records of the camera's angles and height, and the picture's aspect."""
    depth: np.ndarray
    instances: np.ndarray
    categories: np.ndarray
    free: np.ndarray

    @staticmethod
    def of(views: Iterable[View], backbone: Graph) -> "Shard":
        views = list(views)
        lenses = [(*(getattr(view.camera, name) for name in _LENS), view.aspect) for view in views]
        return Shard(
            rgb=np.stack([view.rgb for view in views]),
            features=np.stack([backbone(view.rgb)[0] for view in views]).astype(np.float16),
            lenses=np.array(lenses, [(name, float) for name in (*_LENS, "aspect")]),
            depth=np.stack([view.depth for view in views]).astype(np.float16),
            instances=np.stack([view.instances for view in views]),
            categories=np.stack([view.categories for view in views]),
            free=np.stack([view.free for view in views]),
        )

    @staticmethod
    def read(path: Path) -> "Shard":
        with np.load(path) as arrays:
            return Shard(**arrays)

    def camera(self, index: int) -> tuple[Camera, float]:
        """With the aspect of its picture."""
        lens = self.lenses[index]
        return Camera.model_validate({name: float(lens[name]) for name in _LENS}), float(lens["aspect"])


_LENS = ("fov_deg", "height_m", "pitch_deg", "roll_deg")


def render_shard(
    folder: Path, number: int, split: Split, backbone: Graph, size: tuple[int, int], hard: bool = False
) -> Path:
    """One home, and in training a few worlds of simple shapes."""
    path = folder / f"{split}-{number:05}.npz"
    if not path.exists():
        worlds = range(_SIMPLE_WORLDS * number, _SIMPLE_WORLDS * (number + 1)) if split == "training" else ()
        simple = (view for world in worlds for view in simple_views(world, _VIEWS_PER_SIMPLE_WORLD, size))
        shard = Shard.of(chain(home_views(number, split, _VIEWS_PER_HOME, size, hard), simple), backbone)
        with staged(path) as partial, partial.open("wb") as file:
            np.savez(file, **{field.name: getattr(shard, field.name) for field in fields(shard)})
    return path
