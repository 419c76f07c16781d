"""A furnished home, from its number."""

import math
import zlib
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mobile_vla.sim.scenes.furniture import furniture_folder
from mobile_vla.sim.scenes.homes.building import build
from mobile_vla.sim.scenes.homes.categories import Split, models_by_category
from mobile_vla.sim.scenes.homes.floor_plan import PlannedRoom, draw_floor_plan
from mobile_vla.sim.scenes.homes.furnishing import Models, Piece, furnish
from mobile_vla.sim.scenes.homes.procedural import BUILDERS, draw_model
from mobile_vla.sim.scenes.homes.surfaces import Finishes
from mobile_vla.sim.scenes.meshes import Lighting, Mesh, build_model
from mobile_vla.sim.scenes.scene import Scene, SceneObject, SceneRoom

_SMALLEST_PHOTOGRAPH = 100


def generate_home(number: int, split: Split) -> Scene:
    """The two splits share no floor plan, furniture model, pattern or photograph."""
    rng = np.random.default_rng([zlib.crc32(f"homes/{split}".encode()), number])
    plan = draw_floor_plan(rng)
    models = _models(split, rng)
    pieces = [piece for index in range(len(plan.rooms)) for piece in furnish(plan, index, models, rng)]
    bodies = {f"object{index}": _placed_meshes(piece) for index, piece in enumerate(pieces)}
    objects = tuple(_named(piece, body, meshes) for piece, (body, meshes) in zip(pieces, bodies.items(), strict=True))
    photographs = [
        mesh.texture
        for meshes in bodies.values()
        for mesh in meshes
        if mesh.texture is not None and min(mesh.texture.shape[:2]) >= _SMALLEST_PHOTOGRAPH
    ]
    model = build_model(build(plan, Finishes(split, photographs, rng), rng) | bodies, draw_lighting(rng))
    return Scene(f"home {number}", model, objects, tuple(map(_outlined, plan.rooms)))


def _models(split: Split, rng: Generator) -> Models:
    """The catalogue has only one or two models of some common categories, so training adds procedural ones."""
    models = models_by_category(furniture_folder(), split)
    if split == "evaluation":
        return models
    return {
        **models,
        **{name: (*models.get(name, ()), *(draw_model(name, rng) for _ in range(3))) for name in BUILDERS},
    }


def draw_lighting(rng: Generator) -> Lighting:
    red, green, blue = rng.uniform(0.15, 0.5) * rng.uniform(0.85, 1.15, 3)
    direction = (rng.uniform(-1, 1), rng.uniform(-1, 1), -1.0)
    return Lighting(rng.uniform(0.35, 0.65), rng.uniform(0.1, 0.4), (red, green, blue), direction)


def _placed_meshes(piece: Piece) -> list[Mesh]:
    cos, sin = math.cos(piece.yaw), math.sin(piece.yaw)
    transform = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) * piece.scale
    place = (piece.x, piece.y, piece.z)
    return [replace(mesh, vertices=mesh.vertices @ transform.T + place) for mesh in piece.model.meshes]


def _named(piece: Piece, body: str, meshes: list[Mesh]) -> SceneObject:
    corners = np.concatenate([mesh.vertices[mesh.faces.ravel(), :2] for mesh in meshes])
    (xmin, ymin), (xmax, ymax) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return SceneObject(piece.category, (xmin, ymin, xmax, ymax), float(piece.z), piece.top, body)


def _outlined(room: PlannedRoom) -> SceneRoom:
    (xmin, ymin), (xmax, ymax) = room.box.low, room.box.high
    return SceneRoom(room.name, ((xmin, ymin), (xmax, ymin), (xmax, ymax), (xmin, ymax)))
