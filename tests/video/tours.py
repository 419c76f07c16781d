"""Films of walks through simulated rooms, with the poses that a perfect tracker would give."""

import math
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
from scipy.spatial.transform import Rotation

from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.hardware import Camera


def write_video(path, frames, times, codec="libx264", rotation=0):
    """`rotation` is how far a player must turn the stored frames to the left, in degrees."""
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(codec, options={"crf": "20", "preset": "veryfast", "x265-params": "log-level=0"})
        stream.time_base = stream.codec_context.time_base = Fraction(1, 600)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, (rgb, time_s) in enumerate(zip(frames, times, strict=True)):
            stored = np.rot90(rgb, -rotation // 90)
            stored = np.ascontiguousarray(stored[: len(stored) // 2 * 2, : stored.shape[1] // 2 * 2])
            if not number:
                stream.height, stream.width = stored.shape[:2]
            frame = av.VideoFrame.from_ndarray(stored, format="rgb24")
            frame.pts, frame.time_base = round(600 * time_s), Fraction(1, 600)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def with_phone(world):
    """A phone's lens, at about the height of a robot's camera, since a policy is to learn from the pictures."""
    rng = np.random.default_rng(world.noise_seed)
    camera = Camera(0.0, math.radians(15), math.radians(rng.uniform(62, 80)), (300, 400), antialiased=True)
    return replace(world, camera=camera.mounted(0.0, rng.uniform(0.4, 0.65)))


def film(world, poses, times):
    """The frames, and rows for a TUM file, of a camera that is carried along `poses`: it rolls, nods and bobs."""
    renderer, camera, frames, rows = Renderer(world), world.camera, [], []
    upright = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
    for (x, y, yaw), time_s in zip(poses, times, strict=True):
        stride = math.tau * 0.9 * time_s
        lean = Rotation.from_euler("ZYX", (yaw, 0.012 * math.sin(2 * stride), 0.015 * math.sin(stride)))
        centre = np.array([x, y, camera.height * (1 + 0.01 * math.cos(2 * stride))])
        frames.append(renderer.rgb_from(centre - lean.apply((0, 0, camera.height)), np.roll(lean.as_quat(), 1)))
        rows.append([time_s, *centre, *(lean * Rotation.from_euler("y", camera.pitch) * upright).as_quat()])
    return frames, np.array(rows)
