"""The triangles of a MuJoCo model, in world coordinates."""

import mujoco
import numpy as np
from numpy.typing import NDArray

Triangles = NDArray[np.float32]
"""(N, 3 corners, 3)."""

_GEOM = mujoco.mjtGeom
_DRAWN_GROUPS = 3
_PLANE_MARGIN_M = 1.0


def triangles_of(model: mujoco.MjModel) -> Triangles:
    return np.concatenate([np.empty((0, 3, 3), np.float32), *triangles_by_geom(model).values()])


def triangles_by_geom(model: mujoco.MjModel) -> dict[int, Triangles]:
    """Of every geom that is drawn. A plane without a size reaches a metre beyond everything else."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    drawn = [geom for geom in range(model.ngeom) if _is_drawn(model, geom)]
    endless = [geom for geom in drawn if _kind(model, geom) == _GEOM.mjGEOM_PLANE and 0 in model.geom_size[geom, :2]]

    def placed(geom: int, local: NDArray[np.floating]) -> Triangles:
        points = local.reshape(-1, 3) @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        return np.asarray(points, np.float32).reshape(-1, 3, 3)

    parts = {geom: placed(geom, _local_triangles(model, geom)) for geom in drawn if geom not in endless}
    if endless and parts:
        corners = np.concatenate(list(parts.values())).reshape(-1, 3)
        for geom in endless:
            local = (corners - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(3, 3)[:, :2]
            low, high = local.min(axis=0) - _PLANE_MARGIN_M, local.max(axis=0) + _PLANE_MARGIN_M
            parts[geom] = placed(geom, _rectangle(*(high - low) / 2) + np.append((low + high) / 2, 0))
    return parts


def normals_of(triangles: Triangles) -> NDArray[np.float32]:
    """(N, 3), each as long as its triangle's area."""
    return np.asarray(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2, np.float32)


def _kind(model: mujoco.MjModel, geom: int) -> mujoco.mjtGeom:
    return _GEOM(int(model.geom_type[geom]))


def _is_drawn(model: mujoco.MjModel, geom: int) -> bool:
    return bool(model.geom_group[geom] < _DRAWN_GROUPS and model.geom_rgba[geom, 3] > 0)


def _rectangle(half_x: float, half_y: float) -> NDArray[np.float64]:
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (half_x, half_y, 0.0)
    return np.asarray(corners[[(0, 1, 2), (0, 2, 3)],])


def _local_triangles(model: mujoco.MjModel, geom: int) -> NDArray[np.floating]:
    kind, size, asset = _kind(model, geom), model.geom_size[geom], model.geom_dataid[geom]
    if kind in (_GEOM.mjGEOM_MESH, _GEOM.mjGEOM_SDF):
        faces = model.mesh_face[model.mesh_faceadr[asset] :][: model.mesh_facenum[asset]]
        return np.asarray(model.mesh_vert[model.mesh_vertadr[asset] + faces])
    if kind == _GEOM.mjGEOM_PLANE:
        return _rectangle(*size[:2])
    if kind == _GEOM.mjGEOM_HFIELD:
        return _height_field(model, asset)
    from trimesh import creation

    if kind == _GEOM.mjGEOM_BOX:
        return np.asarray(creation.box(2 * size).triangles)
    if kind == _GEOM.mjGEOM_CYLINDER:
        return np.asarray(creation.cylinder(size[0], 2 * size[1]).triangles)
    if kind == _GEOM.mjGEOM_CAPSULE:
        capsule = creation.capsule(2 * size[1], size[0], (16, 16))
        return np.asarray(capsule.triangles - capsule.bounds.mean(axis=0))
    return np.asarray(creation.icosphere(3).triangles * (size if kind == _GEOM.mjGEOM_ELLIPSOID else size[0]))


def _height_field(model: mujoco.MjModel, asset: int) -> NDArray[np.float64]:
    rows, columns = model.hfield_nrow[asset], model.hfield_ncol[asset]
    half_x, half_y, top, _ = model.hfield_size[asset]
    heights = top * model.hfield_data[model.hfield_adr[asset] :][: rows * columns].reshape(rows, columns)
    grid = np.dstack([*np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows)), heights])
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
