"""What the scout of `routes` learns from: single views of generated houses, and the truth of each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from mobile_vla.core.images import squash
from mobile_vla.core.motion import Pose
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress
from mobile_vla.models.routes.wayfinder import Wayfinder
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.houses import House
from mobile_vla.sim.views import draw_views, truth_of
from mobile_vla.sim.world import World
from mobile_vla.training.cache import ArrayStore
from mobile_vla.training.optimisation import Loss

_VIEWS = 5
"""Of each house. Few, since each house has one look and one camera."""
_LABELS = (2, 1, 1, 1, 1, 2, 2, 2, 1)
"""The widths of what `Scouted` holds, in its order, and of the frame's aspect."""
_PLACE_WEIGHTS = (2.0, 5.0)


@dataclass(frozen=True)
class ViewBatch:
    looked: Tensor
    labels: Tensor
    """(frames, columns, ...), laid out by `_LABELS`."""


class Views:
    """The features and labels of each house, on disk."""

    def __init__(self, network: Wayfinder, folder: Path, seed: int) -> None:
        self._network, self._seed, self._size = network, seed, (network.config.grounded.image.size,) * 2
        with torch.no_grad():
            shape = network.look(torch.zeros(1, *self._size, 3, device=network.compute.device)).shape[1:]
        self._columns = 2 * network.tower.grid
        self._looked = ArrayStore(folder / "looked", torch.float16, tuple(shape))
        self._labels = ArrayStore(folder / "labels", torch.float32, (self._columns, sum(_LABELS)))

    def encode(self, houses: range) -> None:
        self._network.eval()
        lacking = [number for number in houses if str(number) not in self._labels]
        for _ in progress(parallel_map(self._encode, lacking), "Looking at houses", len(lacking)):
            pass

    def read(self, house: int, view: int) -> tuple[Tensor, Tensor]:
        looked, labels = (each.read(str(house), view, view + 1) for each in (self._looked, self._labels))
        return looked.to(self._network.compute.device), labels.to(self._network.compute.device)

    @torch.no_grad()
    def _encode(self, number: int) -> None:
        world, house, poses = draw_views(self._seed, number, _VIEWS)
        renderer = Renderer(world)
        frames = torch.from_numpy(np.stack([squash(renderer.rgb(pose), self._size) for pose in poses]))
        self._looked.write(str(number), [self._network.look(frames.to(self._network.compute.device))])
        self._labels.write(str(number), [self._label(world, house, pose) for pose in poses])

    def _label(self, world: World, house: House, pose: Pose) -> Tensor:
        truth, config = truth_of(house, world.camera, pose, self._columns), self._network.config
        named = [(config.colours.index(each.colour), config.kinds.index(each.kind)) for each in house.room.things]
        rows, columns = world.camera.image_size

        def parts(numbers: np.ndarray) -> list[np.ndarray]:
            return [numbers.real, numbers.imag]

        labels = [
            *parts(np.log(truth.obstacles)),
            (truth.things >= 0) & truth.same_room,
            *np.array([*named, (-1, -1)])[truth.things].T,
            truth.doorway,
            *parts(np.log(truth.doorway_at)),
            *parts(truth.doorway_through),
            *parts(np.exp(np.array(-4j * pose.yaw))),
            np.array(columns / rows),
        ]
        return torch.from_numpy(np.stack(np.broadcast_arrays(*labels), axis=1))


class ViewSamples:
    def __init__(self, views: Views, houses: range) -> None:
        self._views, self._houses, self.frames = views, houses, len(houses) * _VIEWS

    def __len__(self) -> int:
        return self.frames

    def batch(self, indices: Sequence[int], rng: Generator) -> ViewBatch:
        read = (self._views.read(self._houses[index // _VIEWS], index % _VIEWS) for index in indices)
        return ViewBatch(*map(torch.cat, zip(*read, strict=True)))


class ScoutLoss(Loss):
    def __init__(self, network: Wayfinder) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: ViewBatch) -> Tensor:
        obstacles, thing, colours, kinds, doorway, at, through, walls, aspects = batch.labels.split(_LABELS, dim=2)
        scouted, weights = self.network(batch.looked, aspects[:, 0, 0]), at.new_tensor(_PLACE_WEIGHTS)
        nearness = (2 / obstacles[..., :1].exp()).clamp(0.4, 1.5)
        at_doorway = (abs(scouted.doorway_at - at) * weights).sum(2) + abs(scouted.doorway_through - through).sum(2)
        named = [(scouted.colours, colours), (scouted.kinds, kinds)]
        errors = sum(
            functional.cross_entropy(x.mT, y[..., 0].long(), ignore_index=-1, reduction="sum") for x, y in named
        )
        return (
            (abs(scouted.obstacles - obstacles) * weights * nearness).sum(dim=2).mean()
            + 2 * functional.binary_cross_entropy_with_logits(scouted.thing, thing[..., 0])
            + 3 * functional.binary_cross_entropy_with_logits(scouted.doorway, doorway[..., 0])
            + 0.6 * (at_doorway * doorway[..., 0]).sum() / doorway.sum().clamp(min=1)
            + 0.2 * errors / (kinds >= 0).sum().clamp(min=1)
            + 0.3 * functional.mse_loss(scouted.walls, walls[:, 0])
        )
