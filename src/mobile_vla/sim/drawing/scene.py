"""A world as a MuJoCo model."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import BACKGROUND, BARRIER, FIRST_THING, FLOOR
from mobile_vla.sim.appearance import Look, Surface
from mobile_vla.sim.hardware import Camera
from mobile_vla.sim.kinds import Part
from mobile_vla.sim.world import Thing, World

_GEOM = mujoco.mjtGeom
_SOLIDS = {"box": _GEOM.mjGEOM_BOX, "ellipsoid": _GEOM.mjGEOM_ELLIPSOID, "cylinder": _GEOM.mjGEOM_CYLINDER}
_NEUTRAL = (0.75, 0.73, 0.7)
_WALL_HALF_THICKNESS = 0.05
_LOWEST_HOUSE_M = 2.0


@dataclass(frozen=True, eq=False)
class Scene:
    model: mujoco.MjModel
    """Its one mocap body is the robot, which carries its one camera."""
    mask_ids: NDArray[np.uint8]
    """For each geom, what it is in `Masks.ids`."""


def build_scene(world: World) -> Scene:
    room, look = world.room, world.look
    assert look
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.eulerseq = "XYZ"
    spec.memory = 2**20
    _set_picture(spec, world.camera, look)
    floor = _add_material(spec, "floor", look.floor)
    spec.material(floor).reflectance = look.floor_reflectance
    spec.worldbody.add_geom(type=_GEOM.mjGEOM_PLANE, size=(room.half_x, room.half_y, 2), material=floor)
    labels = [FLOOR]

    walls = _add_material(spec, "walls", look.walls)
    wall_height = max(look.wall_height, _LOWEST_HOUSE_M) if room.walls else look.wall_height
    for wall in room.walls:
        _add_panel(spec, (wall.x, wall.y), wall.yaw, (wall.half_x, wall.half_y), wall_height, walls)
        labels.append(BACKGROUND)
    for quarter, (away, half_length) in enumerate([(room.half_x, room.half_y), (room.half_y, room.half_x)] * 2):
        yaw, out = quarter * math.pi / 2, away + _WALL_HALF_THICKNESS
        centre = (out * math.cos(yaw), out * math.sin(yaw))
        _add_panel(spec, centre, yaw, (_WALL_HALF_THICKNESS, half_length + 0.1), wall_height, walls)
        labels.append(BACKGROUND)
    if room.barrier:
        spot, material = room.barrier.footprint, _add_material(spec, "barrier", look.barrier)
        _add_panel(spec, (spot.x, spot.y), spot.yaw, (spot.half_x, spot.half_y), room.barrier.height, material)
        labels.append(BARRIER)

    spec.add_material(name="paint", specular=look.gloss, shininess=look.gloss)
    for index, thing in enumerate(room.things):
        body = spec.worldbody.add_body(pos=(thing.footprint.x, thing.footprint.y, 0), euler=(0, 0, thing.footprint.yaw))
        for part in thing.parts:
            _add_part(spec, body, thing, part)
            labels.append(FIRST_THING + index)
    return Scene(spec.compile(), np.array(labels, np.uint8))


def _set_picture(spec: mujoco.MjSpec, camera: Camera, look: Look) -> None:
    visual = spec.visual
    visual.global_.offheight, visual.global_.offwidth = camera.image_size
    visual.quality.offsamples = 4 if camera.antialiased else 0
    visual.quality.shadowsize = 512 if look.shadows else 0
    visual.quality.numslices, visual.quality.numstacks, visual.quality.numquads = 16, 10, 1
    spec.stat.extent, spec.stat.center = 5.0, (0, 0, 0)
    visual.headlight.ambient = (look.ambient,) * 3
    visual.headlight.diffuse = (look.headlight,) * 3
    visual.headlight.specular = (look.headlight / 2,) * 3
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=-4 * np.array(look.sun.direction),
        dir=look.sun.direction,
        diffuse=look.sun.colour,
        castshadow=look.shadows,
    )
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=look.sky[0],
        rgb2=look.sky[1],
        width=16,
        height=96,
    )
    # Giving the sensor's size fixes both fields of view, whatever the shape of the viewport.
    spec.worldbody.add_body(mocap=True).add_camera(
        pos=(camera.ahead, 0, camera.height),
        xyaxes=(0, -1, 0, math.sin(camera.pitch), 0, math.cos(camera.pitch)),
        focal_length=(1, 1),
        sensor_size=(2 * math.tan(camera.horizontal_fov / 2), 2 * math.tan(camera.vertical_fov / 2)),
        resolution=camera.image_size[::-1],
    )


def _add_material(spec: mujoco.MjSpec, name: str, surface: Surface) -> str:
    rows, columns, _ = surface.texels.shape
    texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=columns, height=rows, nchannel=3)
    texture.data = surface.texels.tobytes()
    material = spec.add_material(name=name, texuniform=True, texrepeat=(2 / surface.tile_m,) * 2, specular=0.1)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name


def _add_panel(
    spec: mujoco.MjSpec,
    centre: tuple[float, float],
    yaw: float,
    half: tuple[float, float],
    height: float,
    material: str,
) -> None:
    # A flat texture is projected along a box's own z axis, so that axis is laid through the panel.
    spec.worldbody.add_geom(
        type=_GEOM.mjGEOM_BOX,
        size=(half[1], height / 2, half[0]),
        pos=(*centre, height / 2),
        xyaxes=(-math.sin(yaw), math.cos(yaw), 0, 0, 0, 1),
        material=material,
    )


def _add_part(spec: mujoco.MjSpec, body: mujoco.MjsBody, thing: Thing, part: Part) -> None:
    rgb = _NEUTRAL if part.shade is None else tuple(part.shade * channel for channel in thing.rgb)
    geom = body.add_geom(pos=part.centre, euler=part.euler, rgba=(*rgb, 1), material="paint")
    radius, _, half_height = part.half_size
    if part.solid == "cone":
        around = np.linspace(0, math.tau, 16, endpoint=False)
        rim = np.stack([radius * np.cos(around), radius * np.sin(around), np.full(16, -half_height)], axis=1)
        geom.type, geom.meshname = _GEOM.mjGEOM_MESH, f"cone{len(spec.meshes)}"
        spec.add_mesh(name=geom.meshname, uservert=np.append(rim, (0, 0, half_height)))
    else:
        geom.type = _SOLIDS[part.solid]
        geom.size = (radius, half_height, 0) if part.solid == "cylinder" else part.half_size
