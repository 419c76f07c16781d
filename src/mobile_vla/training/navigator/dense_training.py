"""Fitting the dense head to rendered views."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from mobile_vla.core.files import staged
from mobile_vla.core.progress import progress, say
from mobile_vla.policies.navigator.perception.optics import camera_channels
from mobile_vla.training.navigator.dataset import Shard
from mobile_vla.training.navigator.muon import Muon
from mobile_vla.training.navigator.network import Dense, DenseHead
from mobile_vla.training.navigator.views import FIRST_OBJECT, GROUND

_BATCH = 16
_LEARNING_RATE, _WARM_UP, _DECAY_SHARE = 4e-3, 50, 0.6
_FINE_TUNING_SHARE = 0.3
_SAVE_EVERY = 250
_FARTHEST_M = 12.0
_PITCH_NOISE_DEG = 0.7
_PAIRED_PIXELS = 96


@dataclass(frozen=True, eq=False)
class _Batch:
    features: Tensor
    rgb: Tensor
    camera: Tensor
    depth: Tensor
    instances: Tensor
    free: Tensor


def fit_dense_head(
    shards: Sequence[Shard], steps: int, state_file: Path, device: torch.device, start: DenseHead | None = None
) -> DenseHead:
    """Resumes from `state_file`. Each step's batch depends only on its number. `start` is a head to fine-tune."""
    torch.manual_seed(0)
    head = (start or DenseHead(shards[0].features.shape[-1])).train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    matrices = [each for each in head.parameters() if each.ndim > 1 and min(each.flatten(1).shape) > 16]
    others = [each for each in head.parameters() if not any(each is matrix for matrix in matrices)]
    optimisers = Muon(matrices, _LEARNING_RATE, 0.05), torch.optim.AdamW(others, _LEARNING_RATE, weight_decay=0.0)
    parts, done = (head, *optimisers), 0
    if state_file.exists():
        done, states = torch.load(state_file, map_location=device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    recent = []
    for step in progress(range(done, steps), "Training floor and depth", steps, done):
        torch.manual_seed(step)
        batch = _draw_batch(shards, np.random.default_rng(step), device)
        losses = _losses(head(batch.features, batch.rgb, batch.camera), batch)
        head.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 2.0)
        share = min((step + 1) / _WARM_UP, 1.0, (steps - step) / (_DECAY_SHARE * steps))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = share * _LEARNING_RATE * (_FINE_TUNING_SHARE if start else 1)
            optimiser.step()
        recent.append([loss.item() for loss in losses.values()])
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
            means = zip(losses, np.mean(recent[-_SAVE_EVERY:], axis=0), strict=True)
            say(f"Step {step + 1}: " + ", ".join(f"{name} {mean:.3f}" for name, mean in means))
            with staged(state_file) as partial:
                torch.save((step + 1, [part.state_dict() for part in parts]), partial)
    return head.cpu().eval()


def _draw_batch(shards: Sequence[Shard], rng: Generator, device: torch.device) -> _Batch:
    picks = [(shards[k], int(rng.integers(len(shards[k].rgb)))) for k in rng.integers(len(shards), size=_BATCH)]

    def stacked(name: str) -> Tensor:
        return torch.from_numpy(np.stack([getattr(shard, name)[index] for shard, index in picks])).to(device)

    rgb, channels = stacked("rgb"), []
    for camera, aspect in (shard.camera(index) for shard, index in picks):
        # No real camera's tilt is known exactly, so the head must not trust it to the pixel.
        told = camera.model_copy(update={"pitch_deg": camera.pitch_deg + rng.normal(0, _PITCH_NOISE_DEG)})
        channels.append(camera_channels(told, aspect, (rgb.shape[1] // 4, rgb.shape[2] // 4)))
    camera_planes = torch.from_numpy(np.stack(channels)).to(device).contiguous(memory_format=torch.channels_last)
    return _Batch(
        stacked("features").float(), rgb, camera_planes, stacked("depth").float(), stacked("instances"), stacked("free")
    )


def _losses(dense: Dense, batch: _Batch) -> dict[str, Tensor]:
    depth = torch.where(batch.depth > 0, batch.depth, _FARTHEST_M).clamp(max=_FARTHEST_M)
    free, objects = batch.free.float(), batch.instances >= FIRST_OBJECT
    # Distances are read from the edge of the free floor, so pixels near it count for more.
    share = functional.avg_pool2d(free, 5, 1, 2, count_include_pad=False)
    weight = 1 + 12 * share * (1 - share)
    error = dense.log_depth - depth.log()
    cross_entropy = functional.binary_cross_entropy_with_logits
    return {
        "floor": cross_entropy(dense.floor, (batch.instances == GROUND).float(), weight),
        "free": 2 * cross_entropy(dense.free, free, weight),
        "objectness": cross_entropy(dense.objectness, objects.float()),
        "depth": 2 * (error.abs() * (1 + objects) * torch.where(depth < 5, 1.0, 0.4)).mean(),
        "affinity": 0.7 * _affinity_loss(dense.embedding, batch.instances[:, ::2, ::2].flatten(1).long()),
    }


def _affinity_loss(embedding: Tensor, instances: Tensor) -> Tensor:
    """Whether pairs of pixels show the same object. Small objects are sampled more than their share."""
    areas = torch.zeros(len(instances), 256, device=instances.device).scatter_add(
        1, instances, torch.ones_like(instances).float()
    )
    chances = (instances >= FIRST_OBJECT) * areas.gather(1, instances) ** -0.5 + 1e-9
    picks = torch.multinomial(chances, _PAIRED_PIXELS, replacement=True)
    vectors = embedding.flatten(2).gather(2, picks[:, None].expand(-1, embedding.shape[1], -1)).mT
    labels = instances.gather(1, picks)
    lengths = vectors.square().sum(dim=2)
    squared = (lengths[:, None] + lengths[:, :, None] - 2 * vectors @ vectors.mT).clamp(min=1e-4)
    same, counted = labels[:, None] == labels[:, :, None], (labels >= FIRST_OBJECT)[:, None].float()
    return functional.binary_cross_entropy_with_logits(5 * (1 - squared.sqrt()), same.float(), counted.expand_as(same))
