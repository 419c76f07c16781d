"""A navigator that perceives the truth of `tests/sim/flat.py`, so that its map, planner and skills are tested alone."""

from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from mobile_vla.core.motion import Twist
from mobile_vla.locomotion.bases import base_named
from mobile_vla.policies.navigator.config import BackboneConfig, NavigatorManifest, RecogniserConfig
from mobile_vla.policies.navigator.perception.colours import colour_shares
from mobile_vla.policies.navigator.perception.dense import Percept
from mobile_vla.policies.navigator.perception.network import Detection
from mobile_vla.policies.navigator.perception.segments import find_segments
from mobile_vla.policies.navigator.perception.vocabulary import VOCABULARY
from mobile_vla.policies.navigator.policy import Navigator
from mobile_vla.sim.drawing.mesh_view import view_of
from mobile_vla.sim.rigging import Rigging
from mobile_vla.sim.trial import Trial

CATEGORIES = ("wall", "object", "sofa", "refrigerator")
NAMES = [entry.name for entry in VOCABULARY]


def _category(pixels):
    """The sofa is red, and the refrigerator blue."""
    red, _, blue = pixels.mean(axis=0)
    return "sofa" if red > blue else "refrigerator"


def percept_of(rgb, depth, optics):
    rgb, depth = optics.rectified(rgb), optics.rectified_depth(depth)[::2, ::2]
    floor = ((depth > 0) & (optics.camera.height_m + optics.rays[..., 2] * depth < 0.025)).astype(np.float32)
    red, green, blue = np.moveaxis(rgb[::2, ::2].astype(np.float32), 2, 0)
    objects = (np.maximum(red, blue) > 3 * green + 10).astype(np.float32)
    embedding = 5.0 * (red > blue)[::2, ::2, None]
    return Percept(rgb, optics, floor, floor, objects, np.where(depth > 0, depth, 12), embedding, np.ones((12, 16, 3)))


class TrueNetwork:
    def __init__(self):
        self.depth = None

    def perceive(self, rgb, optics):
        return percept_of(rgb, self.depth(), optics)

    def detect(self, percept, measured_depth):
        detections = []
        for segment in find_segments(percept, measured_depth):
            pixels = percept.rgb[::2, ::2][segment.mask]
            chances = np.where(np.array(CATEGORIES) == _category(pixels), 0.97, 0.01)
            detections.append(Detection(segment, np.log(chances), colour_shares(pixels)))
        return detections


class TrueRecogniser:
    vocabulary = 0.1 * np.eye(len(NAMES))

    def __init__(self):
        self.hangs = False

    def embed_names(self, names):
        return np.zeros((len(names), len(NAMES)))

    def submit(self, rgb, masks, in_background):
        future = Future()
        if not (in_background and self.hangs):
            rows, columns = np.indices(masks[0].shape)
            small = rgb[rows * len(rgb) // len(rows), columns * rgb.shape[1] // rows.shape[1]]
            future.set_result(np.eye(len(NAMES))[[NAMES.index(_category(small[mask])) for mask in masks]])
        return future


class Run:
    """One simulated robot, which may be told several things in turn."""

    def __init__(self, world, sensors="rgb", robot="diff"):
        self.world = Rigging(sensors).apply(world)
        self.trial = Trial(base_named(robot)(self.world), 600)
        self.base, self.recogniser, network = self.trial.base, TrueRecogniser(), TrueNetwork()
        view = view_of(self.world)

        def depth():
            x, y, yaw = self.base.pose
            view.place(self.base.room)
            return view.rgbd_from((x, y, 0), (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)))[1]

        network.depth = depth
        manifest = NavigatorManifest(backbone=BackboneConfig(), recogniser=RecogniserConfig(), categories=CATEGORIES)
        self.policy = Navigator(manifest, network, self.recogniser, "cpu")

    def drive(self, session, steps=450, held=lambda: False, **changes):
        """Gives the decisions, up to one that ends the run or to a collision."""
        decisions = []
        while len(decisions) < steps and not self.base.touched:
            seen = self.base.observe()
            decisions.append(session.step(seen.rgb, replace(self.trial.context(seen), under_way=None, **changes)))
            self.base.move(Twist() if held() else decisions[-1].twist)
            self.base.wait(decisions[-1].duration)
            if decisions[-1].done or decisions[-1].gave_up:
                break
        return decisions

    def gap(self, name):
        return float(self.world.room.contents.arrival(name).gap(*self.base.pose[:2]))
