"""Fitting the classifier of segments. It learns from the segments that the dense head really finds, flaws and all."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress
from mobile_vla.policies.navigator.config import ANY_OBJECT, BACKGROUND
from mobile_vla.policies.navigator.perception.dense import perceive
from mobile_vla.policies.navigator.perception.optics import optics_of
from mobile_vla.policies.navigator.perception.segments import find_segments
from mobile_vla.runtime.graphs import Graph
from mobile_vla.training.navigator.dataset import Shard
from mobile_vla.training.navigator.network import SegmentClassifier
from mobile_vla.training.navigator.views import LABELS

_BATCH, _EPOCHS = 256, 8
_LEARNING_RATE, _WEIGHT_DECAY = 2e-3, 0.1
_SMOOTHING = 0.03
_BALANCING = 0.5
"""The power of a category's frequency that is taken out of its logit, since a home's rare objects are goals too."""


@dataclass(frozen=True, eq=False)
class Examples:
    descriptions: np.ndarray
    shares: np.ndarray
    """(examples, categories): how much of the segment each category covers."""
    qualities: np.ndarray
    categories: tuple[str, ...]
    """Those of LABELS that any segment shows. The navigator must not trust the classifier about the others."""


def collect_examples(shards: Iterable[Shard], head: Graph, total: int) -> Examples:
    def of(shard: Shard) -> list[tuple[np.ndarray, np.ndarray, float]]:
        rows = []
        for index, rgb in enumerate(shard.rgb):
            optics = optics_of(*shard.camera(index), rgb.shape[:2])
            for segment in find_segments(perceive(head, shard.features[index].astype(np.float32), rgb, optics)):
                areas = np.bincount(shard.categories[index][segment.mask], minlength=len(LABELS)).astype(np.float32)
                # The mask of an object with thin legs takes in much of what is behind it, and is still that object.
                areas[0] *= 0.4
                rows.append((segment.description.astype(np.float16), areas**2 / (areas**2).sum(), segment.quality))
        return rows

    rows = [row for rows in progress(parallel_map(of, shards), "Finding segments", total) for row in rows]
    descriptions, shares, qualities = map(np.array, zip(*rows, strict=True))
    shown = shares.any(axis=0) | np.isin(LABELS, (BACKGROUND, ANY_OBJECT))
    return Examples(descriptions, shares[:, shown], qualities, tuple(np.array(LABELS)[shown].tolist()))


def fit_classifier(examples: Examples) -> SegmentClassifier:
    torch.manual_seed(0)
    descriptions, shares = torch.from_numpy(examples.descriptions).float(), torch.from_numpy(examples.shares)
    weights = torch.from_numpy(examples.qualities).float().sqrt()
    prior = _BALANCING * (shares.sum(dim=0) + 1).log()
    classifier = SegmentClassifier(descriptions, len(examples.categories))
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(shares)).split(_BATCH)]
    optimiser = torch.optim.AdamW(classifier.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, len(batches), pct_start=0.2)
    for batch in progress(batches, "Training the classifier"):
        logits = classifier(descriptions[batch]) + prior
        losses = functional.cross_entropy(logits, shares[batch], reduction="none", label_smoothing=_SMOOTHING)
        optimiser.zero_grad()
        (losses * weights[batch]).mean().backward()
        optimiser.step()
        schedule.step()
    return classifier.eval()
