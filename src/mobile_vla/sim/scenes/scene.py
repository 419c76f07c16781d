"""A scene of meshes, with the names of its objects. Lengths are metres, z is up, and the floor is at 0."""

from dataclasses import dataclass

import mujoco


@dataclass(frozen=True)
class SceneObject:
    name: str
    footprint: tuple[float, float, float, float]
    """(xmin, ymin, xmax, ymax)"""
    zmin: float
    height: float
    """Of its top, above the floor."""
    body: str | None = None
    """The model's body that draws it, where it has one of its own."""


@dataclass(frozen=True)
class SceneRoom:
    name: str
    polygon: tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    model: mujoco.MjModel
    objects: tuple[SceneObject, ...]
    rooms: tuple[SceneRoom, ...] = ()
