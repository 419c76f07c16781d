"""What each type of room is furnished with, in the order in which it is placed."""

from dataclasses import dataclass
from typing import Literal

Place = Literal["wall", "free", "ceiling", "on", "above", "beside", "before", "around"]
"""The last five are relative to the piece whose companion it is."""


@dataclass(frozen=True)
class Item:
    category: str
    place: Place = "wall"
    chance: float = 1.0
    count: int = 1
    companions: tuple["Item", ...] = ()
    elevation: tuple[float, float] | None = None
    """The range of its height above the floor, where that is not the catalogue's."""


def _on(chance: float, *categories: str) -> tuple[Item, ...]:
    return tuple(Item(category, "on", chance) for category in categories)


_FITTINGS = (
    Item("window", chance=0.9, count=2, elevation=(0.6, 1.0)),
    Item("picture", chance=0.6, elevation=(1.0, 1.5)),
    Item("radiator", chance=0.3),
    Item("curtain", chance=0.2, elevation=(0.05, 0.3)),
    Item("pendant lamp", "ceiling", 0.4),
)
_TABLE = Item("table", "free", 0.7, companions=(Item("chair", "around", count=4), *_on(0.3, "bowl", "vase", "bottle")))
_DESK = Item("desk", companions=(Item("chair", "before", 0.8), *_on(0.5, "computer", "lamp")))
_DRAWERS = Item("chest of drawers", chance=0.6, companions=_on(0.25, "lamp", "vase", "television"))
_CABINET = Item(
    "kitchen cabinet",
    "beside",
    count=3,
    companions=(Item("wall cabinet", "above", 0.7), *_on(0.2, "microwave", "coffee machine", "bottle")),
)

RECIPES: dict[str, tuple[Item, ...]] = {
    "living room": (
        Item("sofa", companions=(Item("coffee table", "before", 0.8, companions=_on(0.2, "bowl", "vase")),)),
        Item("tv stand", chance=0.8, companions=(*_on(0.9, "television"), Item("speaker", "beside", 0.3))),
        _TABLE,
        Item("armchair", chance=0.6),
        Item("armchair", "free", 0.3),
        Item("bookcase", chance=0.6),
        Item("plant", chance=0.7),
        Item("floor lamp", chance=0.6),
        Item("fireplace", chance=0.15),
        Item("ottoman", "free", 0.2),
        Item("air conditioner", chance=0.2, elevation=(1.9, 2.0)),
        *_FITTINGS,
    ),
    "bedroom": (
        Item("bed", companions=(Item("nightstand", "beside", 0.8, 2, _on(0.5, "lamp")),)),
        Item("wardrobe", chance=0.85),
        _DRAWERS,
        Item("desk", chance=0.3, companions=_DESK.companions),
        Item("crib", chance=0.12),
        Item("bookcase", chance=0.2),
        Item("floor lamp", chance=0.2),
        *_FITTINGS,
    ),
    "kitchen": (
        Item("refrigerator"),
        Item("stove", companions=(Item("range hood", "above", 0.6), Item("dishwasher", "beside", 0.5), _CABINET)),
        Item("sink", chance=0.7, companions=(_CABINET,)),
        _TABLE,
        Item("stool", "free", 0.5, 2),
        Item("trash can", chance=0.7),
        Item("washing machine", chance=0.15),
        *_FITTINGS,
    ),
    "bathroom": (
        Item("bathtub", chance=0.8),
        Item("toilet"),
        Item("sink"),
        Item("shower", chance=0.3),
        Item("washing machine", chance=0.6),
        Item("basket", chance=0.3),
        Item("trash can", chance=0.3),
        *_FITTINGS[:3],
    ),
    "office": (
        _DESK,
        Item("bookcase", count=2),
        Item("chest of drawers", chance=0.5, companions=_on(0.5, "printer")),
        Item("armchair", chance=0.4),
        Item("plant", chance=0.5),
        Item("trash can", chance=0.6),
        Item("water cooler", chance=0.3),
        *_FITTINGS,
    ),
    "utility room": (
        Item("washing machine", chance=0.8),
        Item("bookcase", count=2),
        Item("box", count=3, companions=_on(0.6, "box")),
        Item("exercise machine", "free", 0.5),
        Item("ladder", chance=0.5),
        Item("pallet", "free", 0.4, companions=_on(0.7, "box")),
        *_FITTINGS[:1],
    ),
    "hall": (Item("door"), Item("bench", chance=0.4), Item("plant", chance=0.4), _DRAWERS, *_FITTINGS[1:3]),
}

ODDITIES = tuple(
    Item(category, chance=0.6)
    for category in (
        *("aquarium", "barrel", "bench", "bicycle", "christmas tree", "clothes rack", "door", "exercise machine"),
        *("fire extinguisher", "guitar", "ladder", "person", "piano", "rocking horse", "stroller", "suitcase"),
        *("treadmill", "wheelchair", "fan", "broom", "television"),
    )
)
"""Any room may have one or two of these, and of the next."""
CLUTTER = tuple(
    Item(category, "free", 0.8)
    for category in ("backpack", "bag", "ball", "basket", "box", "cone", "pet", "shoes", "teddy bear", "toy")
)
