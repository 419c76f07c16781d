"""What the robot's camera sees in a scene of meshes."""

import math

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.images import Image
from mobile_vla.sim.drawing.rendering import Renderer, View
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.world import Room, World

_FACE_SHADES = np.array([0.75, 0.9, 1.0])


def view_of(world: World) -> View:
    return MeshView(world, world.room) if isinstance(world.room, MeshRoom) else Renderer(world)


class MeshView(View):
    def __init__(self, world: World, room: MeshRoom) -> None:
        self._contents, self._boxes = room.contents, room.at(0.0).boxes
        self._camera, self._size = world.camera.calibration(), world.camera.image_size
        self._position, self._rotation = self._camera.position, self._camera.rotation
        self._fov_deg = math.degrees(world.camera.horizontal_fov)

    def place(self, room: Room) -> None:
        assert isinstance(room, MeshRoom)
        self._boxes = room.boxes

    def rgb_from(self, position: ArrayLike, quaternion: ArrayLike) -> Image:
        return self.rgbd_from(position, quaternion)[0]

    def rgbd_from(self, position: ArrayLike, quaternion: ArrayLike) -> tuple[Image, NDArray[np.float32]]:
        body = np.empty((3, 3))
        mujoco.mju_quat2Mat(body.ravel(), np.asarray(quaternion, float))
        eye = np.asarray(position) + body @ self._position
        with self._contents.drawing:
            rgb, depth = self._contents.renderer.render(eye, body @ self._rotation, self._fov_deg, self._size)
        # Movers are ray-cast over the picture, so that one model serves episodes with and without them.
        for box in self._boxes:
            rows, columns = self._size
            away, faces = box.hits(eye, self._camera.rays(rows, columns, columns / rows) @ body.T)
            nearer = away < np.where(depth > 0, depth, np.inf)
            rgb[nearer], depth[nearer] = _FACE_SHADES[faces[nearer], None] * box.rgb, away[nearer]
        return rgb, depth
