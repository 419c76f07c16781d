"""Pictures of a scene of meshes, from any pinhole camera."""

import math
import threading

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.images import Image
from mobile_vla.sim.drawing.opengl import draw, draw_with_depth

_NEAR_M, _FAR_M = 0.04, 60.0


class SceneRenderer:
    """`position` is the camera's, `rotation` takes its optical frame to the world, and `size` is (rows, columns)."""

    def __init__(self, model: mujoco.MjModel, effects: bool = False) -> None:
        """`effects` are shadows and reflections, each of which draws the scene once more."""
        self.model, self.data = model, mujoco.MjData(model)
        self._view, self._camera = mujoco.MjvScene(model, model.ngeom + 1), mujoco.MjvCamera()
        self._options, self._drawing = mujoco.MjvOption(), threading.Lock()
        self._view.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = self._view.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = (
            effects
        )
        self.refresh()

    def refresh(self) -> None:
        """Takes up changes to the model's colours and lights, and to the places of its bodies."""
        with self._drawing:
            mujoco.mj_kinematics(self.model, self.data)
            mujoco.mj_camlight(self.model, self.data)
            everything = mujoco.mjtCatBit.mjCAT_ALL
            mujoco.mjv_updateScene(self.model, self.data, self._options, None, self._camera, everything, self._view)
            self._geoms = [
                geom for geom in self._view.geoms[: self._view.ngeom] if geom.objtype == mujoco.mjtObj.mjOBJ_GEOM
            ]
            ids = self._ids = np.array([geom.objid for geom in self._geoms], int)
            self._types, self._shown = [geom.type for geom in self._geoms], np.ones(len(ids), bool)
            self._axes = self.data.geom_xmat[ids].reshape(-1, 3, 3)
            box = self.model.geom_aabb[ids]
            self._centres = self.data.geom_xpos[ids] + np.einsum("gij,gj->gi", self._axes, box[:, :3])
            self._half_sizes = box[:, 3:]

    def render(
        self, position: ArrayLike, rotation: ArrayLike, fov_deg: float, size: tuple[int, int]
    ) -> tuple[Image, NDArray[np.float32]]:
        """The picture, and its depth in metres along the optical axis, which is 0 where there is nothing."""
        with self._drawing:
            self._aim(np.asarray(position), np.asarray(rotation), fov_deg, size)
            return draw_with_depth(self.model, self._view, size)

    def geom_ids(
        self, position: ArrayLike, rotation: ArrayLike, fov_deg: float, size: tuple[int, int]
    ) -> NDArray[np.int64]:
        """Which geom each pixel shows, or -1."""
        flags = self._view.flags
        with self._drawing:
            self._aim(np.asarray(position), np.asarray(rotation), fov_deg, size)
            flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = True
            painted = draw(self.model, self._view, size)[..., :2] @ (1, 256)
            flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = False
        # Each geom is painted with its `segid` plus one, lowest byte in red.
        ids = np.full(self._view.ngeom + 1, -1)
        ids[[geom.segid + 1 for geom in self._geoms]] = self._ids
        return ids[painted]

    def _aim(self, position: np.ndarray, rotation: np.ndarray, fov_deg: float, size: tuple[int, int]) -> None:
        across = math.tan(math.radians(fov_deg) / 2)
        upright = across * size[0] / size[1]
        for eye in self._view.camera:
            eye.pos, eye.forward, eye.up = position, rotation[:, 2], -rotation[:, 1]
            eye.frustum_near, eye.frustum_far, eye.frustum_center, eye.frustum_width = _NEAR_M, _FAR_M, 0, 0
            eye.frustum_bottom, eye.frustum_top = -_NEAR_M * upright, _NEAR_M * upright
        if (headlight := self._view.lights[0]).headlight:
            headlight.pos, headlight.dir = position, rotation[:, 2]
        # Software rendering pays for every triangle, in view or not, so boxes outside the frustum are left out.
        inwards = np.array([[1, 0, across], [-1, 0, across], [0, 1, upright], [0, -1, upright]]) @ rotation.T
        reach = (np.abs(inwards @ self._axes) * self._half_sizes[:, None]).sum(axis=2)
        shown = ((self._centres - position) @ inwards.T + reach >= 0).all(axis=1)
        for index in np.flatnonzero(shown != self._shown):
            self._geoms[index].type = self._types[index] if shown[index] else mujoco.mjtGeom.mjGEOM_NONE
        self._shown = shown
