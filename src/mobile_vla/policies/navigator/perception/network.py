"""The fast part of perception: one pass of the backbone gives free floor, distances and classified segments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from mobile_vla.core.images import Image
from mobile_vla.policies.navigator.perception.colours import colour_shares
from mobile_vla.policies.navigator.perception.dense import Percept, perceive
from mobile_vla.policies.navigator.perception.optics import Optics
from mobile_vla.policies.navigator.perception.segments import Segment, find_segments
from mobile_vla.runtime.graphs import Graph


@dataclass(frozen=True, eq=False)
class Detection:
    segment: Segment
    log_probabilities: NDArray[np.float32]
    """Of the classifier's categories."""
    colours: NDArray[np.float32]
    """As `colour_shares`."""


@dataclass(frozen=True)
class Network:
    backbone: Graph
    head: Graph
    classifier: Graph

    def perceive(self, rgb: Image, optics: Optics) -> Percept:
        frame = optics.rectified(rgb)
        return perceive(self.head, self.backbone(frame)[0], frame, optics)

    def detect(self, percept: Percept, measured_depth: NDArray[np.float32] | None) -> list[Detection]:
        """The largest first."""
        segments = sorted(find_segments(percept, measured_depth), key=lambda segment: -segment.mask.sum())
        if not segments:
            return []
        (logits,) = self.classifier(np.stack([segment.description for segment in segments]))
        return [
            Detection(segment, row, colour_shares(percept.rgb[::2, ::2][segment.mask]))
            for segment, row in zip(segments, log_softmax(logits, axis=1), strict=True)
        ]
