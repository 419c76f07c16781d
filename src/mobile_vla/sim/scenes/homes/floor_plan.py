"""Floor plans: rectangular rooms, often along a hall, and the doorways between them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.random import Generator

HALF_WALL_M = 0.05
_NARROWEST_ROOM_M = 2.2
_CORNER_M = 0.2
"""The least wall beside a doorway."""
_BY_SIZE = {
    2: ("living room", "bedroom"),
    3: ("living room", "bedroom", "kitchen"),
    4: ("living room", "bedroom", "kitchen", "bathroom"),
    5: ("living room", "bedroom", "kitchen", "office", "bathroom"),
    6: ("living room", "bedroom", "kitchen", "bedroom", "utility room", "bathroom"),
}


@dataclass(frozen=True)
class Box:
    """A rectangle on the floor, along the axes."""

    low: tuple[float, float]
    high: tuple[float, float]

    @staticmethod
    def around(centre: np.ndarray, half_size: np.ndarray) -> "Box":
        return Box(_pair(centre - half_size), _pair(centre + half_size))

    @property
    def size(self) -> np.ndarray:
        return np.subtract(self.high, self.low)

    @property
    def centre(self) -> np.ndarray:
        return np.add(self.high, self.low) / 2

    def grown(self, margin: float | np.ndarray) -> "Box":
        return Box.around(self.centre, self.size / 2 + margin)

    def overlaps(self, other: "Box") -> bool:
        return all(self.low[k] < other.high[k] - 1e-6 and other.low[k] < self.high[k] - 1e-6 for k in range(2))

    def holds(self, other: "Box") -> bool:
        return all(self.low[k] <= other.low[k] + 1e-6 and other.high[k] <= self.high[k] + 1e-6 for k in range(2))

    def cut(self, axis: int, at: float) -> tuple["Box", "Box"]:
        middle_high, middle_low = np.array(self.high), np.array(self.low)
        middle_high[axis] = middle_low[axis] = at
        return Box(self.low, _pair(middle_high)), Box(_pair(middle_low), self.high)


def _pair(values: np.ndarray) -> tuple[float, float]:
    return float(values[0]), float(values[1])


@dataclass(frozen=True)
class PlannedRoom:
    name: str
    box: Box
    """To the middle of its walls."""


@dataclass(frozen=True)
class Doorway:
    axis: int
    """The axis along which one passes through it."""
    box: Box
    """The gap in the wall."""
    rooms: tuple[int, int]


@dataclass(frozen=True)
class FloorPlan:
    rooms: tuple[PlannedRoom, ...]
    doorways: tuple[Doorway, ...]
    ceiling_m: float


def draw_floor_plan(rng: Generator) -> FloorPlan:
    """Two to six rooms, and a hall in most homes of four or more. Every room can be reached."""
    count = int(rng.integers(2, 7))
    while True:
        rooms = _draw_rooms(count, rng)
        if rooms and (doorways := _draw_doorways(rooms, rng)):
            return FloorPlan(rooms, doorways, rng.uniform(2.4, 3.0))


def _draw_rooms(count: int, rng: Generator) -> tuple[PlannedRoom, ...] | None:
    area, ratio = count * rng.uniform(12, 19), rng.uniform(1.0, 1.7)
    outline = Box((0.0, 0.0), ((area * ratio) ** 0.5, (area / ratio) ** 0.5))
    boxes, halls = [outline], []
    if count >= 4 and rng.random() < 0.7:
        width = rng.uniform(1.1, 1.6)
        outline = Box(outline.low, (outline.high[0], outline.high[1] + width))
        south, rest = outline.cut(1, rng.uniform(0.4, 0.6) * (outline.high[1] - width))
        hall, north = rest.cut(1, south.high[1] + width)
        boxes, halls = [south, north], [PlannedRoom("hall", hall)]
    while len(boxes) < count:
        box = boxes.pop(int(np.argmax([each.size.prod() * rng.uniform(0.6, 1) for each in boxes])))
        axis = int(box.size.argmax())
        boxes += box.cut(axis, box.low[axis] + rng.uniform(0.3, 0.7) * box.size[axis])
    if min(box.size.min() for box in boxes) < _NARROWEST_ROOM_M:
        return None
    boxes.sort(key=lambda box: -box.size.prod())
    return (*map(PlannedRoom, _BY_SIZE[count], boxes), *halls)


def _draw_doorways(rooms: tuple[PlannedRoom, ...], rng: Generator) -> tuple[Doorway, ...] | None:
    """A spanning tree that prefers the hall, and now and then a loop."""
    possible = [door for pair in combinations(range(len(rooms)), 2) if (door := _doorway(rooms, pair, rng))]
    possible.sort(key=lambda door: rng.random() - any(rooms[index].name == "hall" for index in door.rooms))
    group, doorways = np.arange(len(rooms)), []
    for door in possible:
        first, second = group[list(door.rooms)]
        if first != second or rng.random() < 0.12:
            group[group == second] = first
            doorways.append(door)
    return tuple(doorways) if len(set(group)) == 1 else None


def _doorway(rooms: tuple[PlannedRoom, ...], pair: tuple[int, int], rng: Generator) -> Doorway | None:
    first, second = (rooms[index] for index in pair)
    low, high = np.maximum(first.box.low, second.box.low), np.minimum(first.box.high, second.box.high)
    axis = int((high - low).argmin())
    length = (high - low)[1 - axis] - 2 * _CORNER_M
    open_plan = {first.name, second.name} <= {"living room", "kitchen", "hall"} and rng.random() < 0.5
    width = min(rng.uniform(1.2, 2.2), length) if open_plan else rng.uniform(0.75, 1.05)
    if abs(high[axis] - low[axis]) > 1e-6 or not 0.75 <= width <= length:
        return None
    centre, half_size = low.copy(), np.full(2, HALF_WALL_M)
    centre[1 - axis] += _CORNER_M + width / 2 + rng.uniform(0, length - width)
    half_size[1 - axis] = width / 2
    return Doorway(axis, Box.around(centre, half_size), pair)
