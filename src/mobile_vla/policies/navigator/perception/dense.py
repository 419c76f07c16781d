"""Floor, depth and objects at each pixel: the dense head's outputs, made to agree with the floor's known geometry."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from mobile_vla.core.errors import DamagedWeights
from mobile_vla.core.images import Image
from mobile_vla.policies.navigator.perception.optics import Optics
from mobile_vla.runtime.graphs import Graph

Plane = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Percept:
    """Planes have half the rows and columns of `rgb`. The first three are probabilities."""

    rgb: Image
    optics: Optics
    floor: Plane
    free: Plane
    """Floor with no furniture over it."""
    objectness: Plane
    depth: Plane
    """Metres along the optical axis."""
    embedding: NDArray[np.float32]
    """(rows / 2, columns / 2, channels). Pixels of one object lie within about 1 of each other."""
    features: NDArray[np.float32]
    """The backbone's."""


def perceive(head: Graph, features: NDArray[np.float32], rgb: Image, optics: Optics) -> Percept:
    """`rgb` is rectified."""
    floor, free, objectness, log_depth, embedding = (
        out[0] for out in head(features[None], rgb[None], optics.channels[None])
    )
    if not np.isfinite(free + log_depth).all():
        raise DamagedWeights
    floor, depth = expit(floor), np.exp(log_depth)
    # The floor's true depth is known from the camera's height, and shows how far off the scale is.
    floor_depth = optics.camera.height_m / np.maximum(-optics.rays[..., 2], 1e-3)
    near_floor = (floor > 0.9) & (floor_depth < 3.0)
    if near_floor.sum() > 100:
        depth *= np.median(floor_depth[near_floor] / depth[near_floor])
    return Percept(rgb, optics, floor, expit(free), expit(objectness), depth, np.moveaxis(embedding, 0, 2), features)
