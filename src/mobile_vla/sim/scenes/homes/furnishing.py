"""Where furniture stands in a room. Doorways stay clear, and joined to each other and to most of the floor."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from mobile_vla.sim.scenes.furniture import Model
from mobile_vla.sim.scenes.homes.floor_plan import HALF_WALL_M, Box, FloorPlan
from mobile_vla.sim.scenes.homes.procedural import ProceduralModel
from mobile_vla.sim.scenes.homes.recipes import CLUTTER, ODDITIES, RECIPES, Item

Models = Mapping[str, Sequence[Model | ProceduralModel]]

_ATTEMPTS = 25
_CELL_M = 0.05
_PASSAGE_M = 0.62
_BEFORE_DOORWAY_M = 0.75


@dataclass(frozen=True)
class Piece:
    category: str
    model: Model | ProceduralModel
    scale: tuple[float, float, float]
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0

    @property
    def size(self) -> np.ndarray:
        return np.multiply(self.model.size, self.scale)

    @property
    def box(self) -> Box:
        cos, sin = abs(math.cos(self.yaw)), abs(math.sin(self.yaw))
        return Box.around(np.array([self.x, self.y]), np.array([[cos, sin], [sin, cos]]) @ self.size[:2] / 2)

    @property
    def top(self) -> float:
        return self.z + float(self.size[2])

    def next_to(self, other: "Piece", right: float, front: float, turn: float = 0.0) -> "Piece":
        """Moved to a place in the other's frame."""
        place = complex(other.x, other.y) + complex(right, -front) * np.exp(1j * other.yaw)
        return replace(self, x=place.real, y=place.imag, yaw=other.yaw + turn)


def furnish(plan: FloorPlan, index: int, models: Models, rng: Generator) -> list[Piece]:
    room = _Room(plan, index, models, rng)
    oddities, clutter = ([item for item in items if item.category in models] for items in (ODDITIES, CLUTTER))
    extras = [oddities[k] for k in rng.permutation(len(oddities))[: rng.integers(0, 3)]]
    extras += [clutter[k] for k in rng.permutation(len(clutter))[: rng.integers(0, 3)]]
    for item in (*RECIPES[plan.rooms[index].name], *extras):
        room.add(item, None)
    return room.pieces


class _Room:
    def __init__(self, plan: FloorPlan, index: int, models: Models, rng: Generator) -> None:
        self.pieces: list[Piece] = []
        self._floor, self._ceiling_m = plan.rooms[index].box.grown(-HALF_WALL_M - 0.02), plan.ceiling_m
        self._models, self._rng = models, rng
        self._entrances = [
            door.box.grown(_BEFORE_DOORWAY_M * np.eye(2)[door.axis]) for door in plan.doorways if index in door.rooms
        ]

    def add(self, item: Item, anchor: Piece | None) -> None:
        rng = self._rng
        if item.category not in self._models or rng.random() > item.chance:
            return
        piece = self._draw_piece(item.category)
        for _ in range(item.count):
            for attempt in range(_ATTEMPTS):
                if attempt % 10 == 9:
                    piece = self._draw_piece(item.category)
                if self._fits(placed := self._placed(piece, item, anchor), item, anchor):
                    self.pieces.append(placed)
                    for companion in item.companions:
                        self.add(companion, placed)
                    break

    def _draw_piece(self, category: str) -> Piece:
        models = self._models[category]
        width, depth, height = self._rng.uniform(0.9, 1.1, 3)
        return Piece(category, models[int(self._rng.integers(len(models)))], (width, depth, height))

    def _placed(self, piece: Piece, item: Item, anchor: Piece | None) -> Piece:
        rng, (width, depth, height) = self._rng, piece.size
        piece = replace(piece, z=piece.model.elevation if item.elevation is None else rng.uniform(*item.elevation))
        if anchor is None and item.place == "wall":
            quarter = int(rng.integers(4))
            along, across = np.roll(self._floor.size, quarter) / 2
            slack = max(along - width / 2, 0)
            centre = replace(piece, x=self._floor.centre[0], y=self._floor.centre[1], yaw=quarter * math.pi / 2)
            return piece.next_to(centre, np.clip(rng.uniform(-1.4, 1.4), -1, 1) * slack, depth / 2 - across)
        if anchor is None:
            x, y = rng.uniform(self._floor.low, self._floor.high)
            yaw = rng.integers(4) * math.pi / 2 if max(width, depth) > 1 else rng.uniform(0, math.tau)
            z = self._ceiling_m - height if item.place == "ceiling" else 0.0
            return replace(piece, x=x, y=y, z=z, yaw=yaw)
        other_width, other_depth, _ = anchor.size
        flush = (depth - other_depth) / 2
        if item.place == "on":
            slack = max(other_width - width, 0) / 2
            return replace(piece.next_to(anchor, rng.uniform(-slack, slack), 0), z=anchor.top)
        if item.place == "above":
            return replace(piece.next_to(anchor, 0, flush), z=1.5)
        if item.place == "beside":
            # Each further one of a row stands beyond those that are already there.
            reach = (other_width + width) / 2 + 0.01 + rng.choice([0, 0, 0.62, 1.24]) * (item.count > 2)
            return piece.next_to(anchor, rng.choice([-1, 1]) * reach, flush)
        if item.place == "before":
            return piece.next_to(anchor, 0, (other_depth + depth) / 2 + rng.uniform(0.05, 0.7), math.pi)
        quarter = int(rng.integers(4))
        along, across = np.roll(anchor.size[:2], quarter) / 2
        side = replace(anchor, yaw=anchor.yaw + quarter * math.pi / 2)
        out = across + depth * rng.uniform(0.2, 0.7)
        return piece.next_to(side, rng.uniform(-0.6, 0.6) * along, out, math.pi + rng.normal(0, 0.15))

    def _fits(self, piece: Piece, item: Item, anchor: Piece | None) -> bool:
        box = piece.box
        if not self._floor.holds(box) or piece.top > self._ceiling_m + 1e-6 or any(map(box.overlaps, self._entrances)):
            return False
        tucked = anchor if item.place in ("around", "on") else None
        for other in self.pieces:
            if other is not tucked and other.z < piece.top and piece.z < other.top - 1e-6 and box.overlaps(other.box):
                return False
        return piece.z > 0.6 or self._stays_open([box, *(other.box for other in self.pieces if other.z <= 0.6)])

    def _stays_open(self, boxes: list[Box]) -> bool:
        floor = self._floor.grown(-_PASSAGE_M / 2)
        x, y = (np.arange(floor.low[k], floor.high[k], _CELL_M) for k in range(2))

        def inside(box: Box) -> np.ndarray:
            return np.outer((x > box.low[0]) & (x < box.high[0]), (y > box.low[1]) & (y < box.high[1]))

        free = ~np.any([inside(box.grown(_PASSAGE_M / 2)) for box in boxes], axis=0)
        regions, _ = ndimage.label(free)
        sizes = np.bincount(regions[free], minlength=1)
        main = free & (regions == sizes.argmax())
        entered = all((main & inside(entrance)).any() for entrance in self._entrances)
        return entered and sizes.max() >= max(0.85 * free.sum(), 0.2 * free.size)
