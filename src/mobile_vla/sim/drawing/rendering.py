"""What the robot's camera sees."""

import math
import threading
from abc import ABC, abstractmethod

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.episode import BACKGROUND, MASK_SIZE
from mobile_vla.core.images import Image
from mobile_vla.core.motion import Pose
from mobile_vla.sim.drawing.opengl import draw, draw_with_depth
from mobile_vla.sim.drawing.scene import build_scene
from mobile_vla.sim.world import Room, World

_FLAG = mujoco.mjtRndFlag


def level(pose: Pose) -> tuple[ArrayLike, ArrayLike]:
    return (pose.x, pose.y, 0), (math.cos(pose.yaw / 2), 0, 0, math.sin(pose.yaw / 2))


class View(ABC):
    """The camera of one world. A base may lean: `position` is its point that is on the floor when it does not."""

    @abstractmethod
    def place(self, room: Room) -> None:
        """Moves the things to where they stand in `room`."""

    @abstractmethod
    def rgb_from(self, position: ArrayLike, quaternion: ArrayLike) -> Image: ...

    @abstractmethod
    def rgbd_from(self, position: ArrayLike, quaternion: ArrayLike) -> tuple[Image, NDArray[np.float32]]:
        """With metres along the optical axis, and 0 where there is nothing."""

    def rgb(self, pose: Pose) -> Image:
        return self.rgb_from(*level(pose))


class Renderer(View):
    """Of a room of simple shapes."""

    def __init__(self, world: World) -> None:
        scene = build_scene(world)
        self._image_size, self._model = world.camera.image_size, scene.model
        self._data, self._drawing = mujoco.MjData(self._model), threading.Lock()
        self._view = mujoco.MjvScene(self._model, self._model.ngeom)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._look_from(*level(world.start))
        # A segmentation render paints each geom with its `segid` plus one, lowest byte in red, and the sky with zero.
        self._mask_ids = np.full(self._view.ngeom + 1, BACKGROUND, np.uint8)
        for geom in self._view.geoms[: self._view.ngeom]:
            self._mask_ids[geom.segid + 1] = scene.mask_ids[geom.objid]

    def place(self, room: Room) -> None:
        with self._drawing:
            for body, thing in zip(self._model.body_pos[-len(room.things) :], room.things, strict=True):
                body[:2] = thing.footprint.x, thing.footprint.y

    def rgb_from(self, position: ArrayLike, quaternion: ArrayLike) -> Image:
        return self._draw(position, quaternion, self._image_size, segment=False)

    def rgbd_from(self, position: ArrayLike, quaternion: ArrayLike) -> tuple[Image, NDArray[np.float32]]:
        with self._drawing:
            self._prepare(position, quaternion, segment=False)
            return draw_with_depth(self._model, self._view, self._image_size)

    def mask(self, pose: Pose) -> NDArray[np.uint8]:
        """MASK_SIZE cells over the same view, as in `Masks.ids`."""
        return self._mask_ids[self._draw(*level(pose), MASK_SIZE, segment=True)[..., :2] @ (1, 256)]

    def _look_from(self, position: ArrayLike, quaternion: ArrayLike) -> None:
        self._data.mocap_pos[0], self._data.mocap_quat[0] = position, quaternion
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, self._data, self._options, None, self._camera, everything, self._view)

    def _prepare(self, position: ArrayLike, quaternion: ArrayLike, segment: bool) -> None:
        self._look_from(position, quaternion)
        self._view.flags[_FLAG.mjRND_SEGMENT] = self._view.flags[_FLAG.mjRND_IDCOLOR] = segment
        self._view.flags[_FLAG.mjRND_REFLECTION] = not segment

    def _draw(self, position: ArrayLike, quaternion: ArrayLike, size: tuple[int, int], segment: bool) -> Image:
        with self._drawing:
            self._prepare(position, quaternion, segment)
            return draw(self._model, self._view, size)
