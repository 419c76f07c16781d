"""Labelled views of training scenes, from random cameras, under domain randomization."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import PIL.Image
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from mobile_vla.core.camera import Camera
from mobile_vla.core.episode import FIRST_THING, FLOOR
from mobile_vla.core.images import Image, squash
from mobile_vla.policies.navigator.config import ANY_OBJECT, BACKGROUND
from mobile_vla.sim.drawing.scene import build_scene
from mobile_vla.sim.hardware import draw_camera
from mobile_vla.sim.scenes.homes.categories import CATEGORIES, Split
from mobile_vla.sim.scenes.homes.generator import draw_lighting, generate_home
from mobile_vla.sim.scenes.homes.surfaces import draw_paint
from mobile_vla.sim.scenes.renderer import SceneRenderer
from mobile_vla.sim.suites import Suite
from mobile_vla.training.navigator.augmentation import photographed, stained

BUILDING, GROUND, FIRST_OBJECT = range(3)
"""Instance labels. Walls and ceilings are the building."""
LABELS = (BACKGROUND, ANY_OBJECT, *CATEGORIES)
"""The categories of segments. The simple shapes of the other suites are only objects."""

_CELL_M = 0.025
_COVER_M = (0.03, 0.85)
"""Floor with anything at these heights above it is not free: a robot stays out from under chairs and tables."""
_SAMPLES_PER_M2 = 5000
_VIEWS_PER_APPEARANCE = 6
_WITH_TOPS = ("table", "desk", "coffee table", "kitchen cabinet", "chest of drawers", "tv stand", "bench", "bed")


@dataclass(frozen=True, eq=False)
class View:
    """Labels have half the rows and columns of `rgb`."""

    rgb: Image
    camera: Camera
    aspect: float
    depth: NDArray[np.float32]
    """0 where there is only sky."""
    instances: NDArray[np.uint8]
    categories: NDArray[np.uint8]
    """Indices into LABELS."""
    free: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class _Stage:
    renderer: SceneRenderer
    instance_of_geom: NDArray[np.uint8]
    category_of_instance: NDArray[np.uint8]
    origin: np.ndarray
    clearance: np.ndarray
    """For each cell, metres to the nearest covered floor."""
    sights: np.ndarray
    """(N, 2): the places of objects."""
    size: tuple[int, int] | None = None
    """The one size at which it can be drawn, if there is one."""


def home_views(number: int, split: Split, count: int, size: tuple[int, int], hard: bool = False) -> Iterator[View]:
    """`hard` views have hard negatives: furniture in the floor's own finish, table tops from above, and stains."""
    scene, rng = generate_home(number, split), np.random.default_rng([number, 1])
    model, objects = scene.model, scene.objects
    instance_of_body = np.full(model.nbody, BUILDING, np.uint8)
    instance_of_body[model.body("floor").id] = GROUND
    instance_of_body[[model.body(each.body).id for each in objects]] = FIRST_OBJECT + np.arange(len(objects))
    categories = np.array([0] * FIRST_OBJECT + [LABELS.index(each.name) for each in objects], np.uint8)
    renderer = SceneRenderer(model)
    sights = np.array([np.reshape(each.footprint, (2, 2)).mean(axis=0) for each in objects])
    stage = _Stage(renderer, instance_of_body[model.geom_bodyid], categories, *_clearance(renderer), sights)
    materials = model.geom_matid.copy()
    tops = sights[[each.name in _WITH_TOPS for each in objects]]
    for index in range(count):
        if (index or hard) and index % _VIEWS_PER_APPEARANCE == 0:
            _repaint(stage, materials, rng)
            if hard:
                _disguise(stage, materials, rng)
        yield _draw_view(stage, size, rng, hard, tops if hard and rng.random() < 0.5 and len(tops) else None)


def simple_views(number: int, count: int, size: tuple[int, int]) -> Iterator[View]:
    """Of a training world of simple shapes, which has low walls, a sky, and hard shadows."""
    world = Suite.named(("objects", "awkward", "detour")[number % 3]).world("recording", 0, number)
    scene, room = build_scene(world), world.room
    # A barrier counts as an object.
    instances = np.where(
        scene.mask_ids >= FIRST_THING - 1, scene.mask_ids, np.where(scene.mask_ids == FLOOR, GROUND, 0)
    )
    categories = np.array([0] * FIRST_OBJECT + [LABELS.index(ANY_OBJECT)] * (len(room.things) + 1), np.uint8)
    origin = -np.array([room.half_x, room.half_y])
    clearance = room.clearance(*np.meshgrid(*(np.arange(low, -low, _CELL_M) for low in origin), indexing="ij"))
    sights = np.array([(thing.footprint.x, thing.footprint.y) for thing in room.things])
    renderer = SceneRenderer(scene.model, effects=True)
    stage = _Stage(renderer, instances, categories, origin, clearance, sights, world.camera.image_size)
    rng = np.random.default_rng([number, 2])
    return (_draw_view(stage, size, rng) for _ in range(count))


def _clearance(renderer: SceneRenderer) -> tuple[np.ndarray, np.ndarray]:
    """The corner of a grid, and its clearances, from points scattered over every triangle."""
    model, data, rng = renderer.model, renderer.data, np.random.default_rng(0)
    triangles = []
    for geom, mesh in enumerate(model.geom_dataid):
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]] + model.mesh_vertadr[mesh]
        triangles.append(model.mesh_vert[faces] @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
    corners = np.concatenate(triangles)
    corners = corners[(corners[..., 2].max(axis=1) > _COVER_M[0]) & (corners[..., 2].min(axis=1) < _COVER_M[1])]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    upright = np.ptp(corners[..., 2], axis=1) > 0.5
    chosen = corners.repeat(np.ceil(areas * _SAMPLES_PER_M2 / (1 + 4 * upright)).astype(int), axis=0)
    points = np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), len(chosen)), chosen)
    points = points[(points[:, 2] > _COVER_M[0]) & (points[:, 2] < _COVER_M[1]), :2]
    origin = points.min(axis=0)
    cells = ((points - origin) / _CELL_M).astype(int)
    covered = np.zeros(cells.max(axis=0) + 1, bool)
    covered[tuple(cells.T)] = True
    covered |= ndimage.binary_closing(covered, iterations=2)
    return origin, ndimage.distance_transform_edt(~covered) * _CELL_M


def _repaint(stage: _Stage, materials: np.ndarray, rng: Generator) -> None:
    """Many scenes that people make are in flat colours, and some give an object only one."""
    model, lighting = stage.renderer.model, draw_lighting(rng)
    model.vis.headlight.ambient[:], model.vis.headlight.diffuse[:] = lighting.ambient, lighting.headlight
    model.light_diffuse[0], model.light_dir[0] = lighting.sun, lighting.sun_direction
    model.geom_matid[:], model.geom_rgba[:] = materials, (0.5, 0.5, 0.5, 1)  # That grey leaves it to the material.
    flat = rng.choice([0.0, 0.3, 0.9])
    surfaces = np.flatnonzero(stage.instance_of_geom < FIRST_OBJECT)
    model.geom_matid[surfaces] = rng.permutation(materials[surfaces]) if rng.random() < 0.4 else materials[surfaces]
    palette = [draw_paint(rng, 0.15) for _ in range(rng.integers(3, 12))]
    groups = [np.array([geom]) for geom in surfaces]
    groups += [np.flatnonzero(stage.instance_of_geom == each) for each in range(FIRST_OBJECT, len(stage.sights) + 2)]
    for geoms in groups:
        if rng.random() < (flat if geoms[0] in surfaces else 0.6 * flat):
            model.geom_matid[geoms] = -1
            shades = rng.uniform(0.7, 1.1, (len(geoms), 1))
            model.geom_rgba[geoms, :3] = np.clip(palette[rng.integers(len(palette))] * shades, 0, 1)
    stage.renderer.refresh()


def _disguise(stage: _Stage, materials: np.ndarray, rng: Generator) -> None:
    model, finishes = stage.renderer.model, materials[stage.instance_of_geom == GROUND]
    for instance, category in enumerate(stage.category_of_instance):
        if LABELS[category] in _WITH_TOPS and rng.random() < 0.6:
            geoms = stage.instance_of_geom == instance
            model.geom_matid[geoms], model.geom_rgba[geoms] = rng.choice(finishes), (0.5, 0.5, 0.5, 1)
    stage.renderer.refresh()


def _draw_lens(rng: Generator) -> tuple[Camera, tuple[int, int]]:
    """Mostly a robot's camera, and otherwise one that a person holds."""
    drawn = draw_camera(rng)
    fov, height, pitch = math.degrees(drawn.horizontal_fov), drawn.height, math.degrees(drawn.pitch)
    if rng.random() < 0.2:
        fov, height, pitch = rng.uniform(50, 100), rng.uniform(1.0, 1.7), rng.uniform(0, 42)
    elif rng.random() < 0.25:
        height, pitch = math.exp(rng.uniform(math.log(0.1), math.log(0.8))), rng.uniform(-5, 15)
    return Camera(fov_deg=fov, height_m=height, pitch_deg=pitch, roll_deg=rng.normal(0, 1.5)), drawn.image_size


def _draw_view(
    stage: _Stage, size: tuple[int, int], rng: Generator, stains: bool = False, tops: np.ndarray | None = None
) -> View:
    """With `tops`, it looks down on one of those (N, 2) places from near by."""
    regions, _ = ndimage.label(stage.clearance[::2, ::2] > 0.19)
    standing = np.argwhere(regions == np.bincount(regions[regions > 0]).argmax()) * 2 * _CELL_M + stage.origin
    half = (size[0] // 2, size[1] // 2)
    while True:
        (camera, drawn_size), place = _draw_lens(rng), standing[rng.integers(len(standing))]
        drawn_size, yaw = stage.size or drawn_size, rng.uniform(-math.pi, math.pi)
        if rng.random() < 0.5:
            offsets = stage.sights - place
            x, y = offsets[np.argmin(np.hypot(*offsets.T) * rng.uniform(0.3, 1, len(offsets)))]
            yaw = math.atan2(y, x) + rng.normal(0, 0.3)
        if tops is not None:
            offsets = tops[rng.integers(len(tops))] - standing
            nearest = np.argmin(np.hypot(*offsets.T) + rng.uniform(0, 1.5, len(offsets)))
            place, yaw = standing[nearest], math.atan2(*offsets[nearest, ::-1]) + rng.normal(0, 0.4)
            camera = Camera(fov_deg=rng.uniform(50, 85), height_m=rng.uniform(0.85, 1.7), pitch_deg=rng.uniform(10, 45))
        turn = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
        aim = (np.append(place, camera.height_m), turn @ camera.rotation, camera.fov_deg or 0.0, drawn_size)
        rgb, depth = stage.renderer.render(*aim)
        if np.median(depth) > 0.8 or rng.random() < 0.35:
            break
    aspect = drawn_size[1] / drawn_size[0]
    geoms = _nearest(stage.renderer.geom_ids(*aim).astype(np.int32), half)
    instances = np.append(stage.instance_of_geom, BUILDING)[geoms].astype(np.uint8)
    rays = camera.rays(*half, aspect) @ turn.T
    on_floor = place + rays[..., :2] * camera.height_m / np.maximum(-rays[..., 2:], 1e-3)
    cells = np.moveaxis((on_floor - stage.origin) / _CELL_M, -1, 0).astype(int)
    clearance = ndimage.map_coordinates(stage.clearance, cells, order=0)
    floor = instances == GROUND
    rgb = stained(squash(rgb, size), floor, on_floor - place, rng) if stains else squash(rgb, size)
    rgb = photographed(rgb, floor, clearance, rng) if rng.random() < 0.6 else rgb
    categories = stage.category_of_instance[instances]
    return View(rgb, camera, aspect, _nearest(depth, half), instances, categories, floor & (clearance > 0))


def _nearest(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(PIL.Image.fromarray(values).resize(size[::-1], PIL.Image.Resampling.NEAREST))
