"""MJCF files as scenes."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from mobile_vla.core.errors import InputError
from mobile_vla.core.images import Image
from mobile_vla.sim.scenes.meshes import LARGEST_PICTURE, Mesh
from mobile_vla.sim.scenes.triangles import triangles_by_geom


def read_mjcf(path: Path) -> mujoco.MjModel:
    try:
        model = mujoco.MjModel.from_xml_path(str(path))
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not MJCF that MuJoCo can load ({cause}). Mend it, or export it again.") from error
    picture = model.vis.global_
    picture.offheight, picture.offwidth = np.maximum((picture.offheight, picture.offwidth), LARGEST_PICTURE)
    return model


def meshes_of(model: mujoco.MjModel) -> dict[str, list[Mesh]]:
    """By the name of each geom's body, or by its own if it belongs to the world. Only meshes keep their textures."""

    @cache
    def texels(texture: int) -> Image:
        shape = model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture]
        stored = model.tex_data[model.tex_adr[texture] :][: np.prod(shape)].reshape(shape)
        return np.ascontiguousarray(np.broadcast_to(stored[..., :3], (*shape[:2], 3)))

    bodies: dict[str, list[Mesh]] = defaultdict(list)
    for geom, triangles in triangles_by_geom(model).items():
        body, material, asset = model.geom_bodyid[geom], model.geom_matid[geom], model.geom_dataid[geom]
        rgba = model.geom_rgba[geom] if material < 0 else model.mat_rgba[material]
        texture = -1 if material < 0 else model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]
        uv = None
        if texture >= 0 and model.geom_type[geom] == int(mujoco.mjtGeom.mjGEOM_MESH):
            first = model.mesh_texcoordadr[asset]
            corners = model.mesh_facetexcoord[model.mesh_faceadr[asset] :][: len(triangles)].ravel()
            uv = None if first < 0 else model.mesh_texcoord[first + corners] * (1, -1) + (0, 1)
        faces = np.arange(3 * len(triangles)).reshape(-1, 3)
        mesh = Mesh(triangles.reshape(-1, 3), faces, tuple(rgba.tolist()), uv, None if uv is None else texels(texture))
        bodies[(model.body(body) if body else model.geom(geom)).name or f"geom {geom}"].append(mesh)
    return dict(bodies)
