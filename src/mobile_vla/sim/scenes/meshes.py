"""Triangle meshes as a MuJoCo model that is only drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.actions import Triple
from mobile_vla.core.images import Image

LARGEST_PICTURE = (480, 640)
# MuJoCo refuses a mesh of fewer than four vertices, or a flat one. These belong to no face, and give any mesh a volume.
_SPARE_CORNERS = 1e-3 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles of one material. They are seen from the side on which their corners run counter-clockwise."""

    vertices: NDArray[np.floating]
    """(V, 3)"""
    faces: NDArray[np.integer]
    """(F, 3)"""
    rgba: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    uv: NDArray[np.floating] | None = None
    """(V, 2), with v upwards, as in an OBJ file."""
    texture: Image | None = None
    normals: NDArray[np.floating] | None = None
    """(V, 3). By default they are worked out from the faces."""


@dataclass(frozen=True)
class Lighting:
    ambient: float = 0.5
    headlight: float = 0.25
    sun: Triple = (0.3, 0.3, 0.3)
    sun_direction: Triple = (0.4, 0.3, -1.0)


def build_model(bodies: Mapping[str, Sequence[Mesh]], lighting: Lighting = Lighting()) -> mujoco.MjModel:
    """A body for each name, whose meshes are in world coordinates."""
    spec = mujoco.MjSpec()
    spec.memory = 2**20
    spec.stat.extent, spec.stat.center = 10.0, (0, 0, 1)
    visual = spec.visual
    visual.global_.offheight, visual.global_.offwidth = LARGEST_PICTURE
    visual.quality.offsamples = visual.quality.shadowsize = 0
    visual.headlight.ambient = (lighting.ambient,) * 3
    visual.headlight.diffuse = (lighting.headlight,) * 3
    visual.headlight.specular = (0, 0, 0)
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=lighting.sun_direction,
        diffuse=lighting.sun,
        specular=(0, 0, 0),
        castshadow=False,
    )
    textures: dict[int, str] = {}
    count = 0
    for name, meshes in bodies.items():
        body = spec.worldbody.add_body(name=name)
        for mesh in meshes:
            label = f"mesh{(count := count + 1)}"
            material = spec.add_material(name=label, rgba=mesh.rgba, specular=0)
            if mesh.texture is not None and mesh.uv is not None:
                if id(mesh.texture) not in textures:
                    textures[id(mesh.texture)] = _add_texture(spec, label, mesh.texture)
                material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = textures[id(mesh.texture)]
            _add_mesh(spec, label, mesh)
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH, meshname=label, material=label, contype=0, conaffinity=0, density=0
            )
    return spec.compile()


def _add_texture(spec: mujoco.MjSpec, name: str, texels: Image) -> str:
    rows, columns, _ = texels.shape
    texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=columns, height=rows, nchannel=3)
    texture.data = texels.tobytes()
    return name


def _add_mesh(spec: mujoco.MjSpec, name: str, mesh: Mesh) -> None:
    def padded(values: NDArray[np.floating]) -> list[float]:
        return np.concatenate([values, values[:1].repeat(len(_SPARE_CORNERS), axis=0)]).ravel().tolist()

    added = spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    added.uservert = np.concatenate([mesh.vertices, mesh.vertices[0] + _SPARE_CORNERS]).ravel().tolist()
    added.userface = mesh.faces.ravel().tolist()
    if mesh.normals is not None:
        added.usernormal = padded(mesh.normals)
    if mesh.uv is not None and mesh.texture is not None:
        added.usertexcoord = padded(mesh.uv * (1, -1) + (0, 1))
