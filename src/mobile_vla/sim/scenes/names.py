"""What the names of a scene's objects mean: which are goals, which are alike, and how a goal is asked for."""

from collections.abc import Iterable

from numpy.random import Generator

from mobile_vla.sim.scenes.scene import SceneObject

_BUILDING = ("window", "door", "curtain", "rug", "carpet", "wall", "floor", "ceiling")
_HIGHEST_BOTTOM_M = 1.2
_LEAST_SIZE_M = 0.25

_SYNONYMS = (
    ("sofa", "couch", "settee"),
    ("refrigerator", "fridge"),
    ("television", "tv"),
    ("trash can", "bin", "garbage can", "waste bin", "rubbish bin", "wastebasket", "dustbin"),
    ("bookcase", "bookshelf"),
    ("nightstand", "bedside table"),
    ("chest of drawers", "dresser"),
    ("stove", "cooker"),
    ("bathtub", "bath", "tub"),
    ("washing machine", "washer"),
    ("wardrobe", "closet"),
    ("sink", "washbasin"),
    ("plant", "houseplant"),
    ("bicycle", "bike"),
    ("rug", "carpet"),
)
_NEAR_KINDS = {
    "sofa": "couch settee armchair bench seat futon loveseat",
    "bed": "crib cot mattress futon",
    "toilet": "bidet urinal wc",
    "bathtub": "bath tub shower jacuzzi",
    "refrigerator": "fridge freezer",
    "television": "tv monitor screen computer laptop",
    "washing machine": "washer dryer dishwasher",
    "stove": "cooker oven hob range kitchen",
    "piano": "keyboard organ",
    "bicycle": "bike exercise scooter motorcycle",
    "plant": "flower flowers tree vase cactus houseplant",
    "fireplace": "stove hearth chimney",
    "aquarium": "tank fish",
    "ladder": "stepladder stairs staircase bunk loft",
    "guitar": "violin cello bass",
    "suitcase": "luggage bag case trunk",
    "treadmill": "exercise fitness",
    "pool table": "billiard billiards snooker",
}
"""Large things to ask for in vain, each with the words of anything that could fairly be taken for it."""

_SENTENCES = (
    "go to the {}",
    "find the {}",
    "drive to the {}",
    "head to the {}",
    "move to the {}",
    "navigate to the {}",
    "look for the {}",
    "please go to the {}",
    "go and find the {}",
    "take me to the {}",
    "can you find the {}?",
    "make your way to the {}",
)


def _is_kind_of(name: str, general: str) -> bool:
    return f" {name}".endswith(f" {general}")


def is_building(name: str) -> bool:
    return any(_is_kind_of(name.removesuffix("s"), part) for part in _BUILDING)


def answers_to(name: str, asked: str) -> bool:
    """A "coffee table" answers to "table", and a "refrigerator" to "fridge"."""
    synonyms = next((group for group in _SYNONYMS if asked in group), (asked,))
    return any(_is_kind_of(name, each) for each in synonyms)


def is_goal(thing: SceneObject) -> bool:
    """Whether it is low and large enough to be asked for. It must also be reachable."""
    xmin, ymin, xmax, ymax = thing.footprint
    large = min(thing.height - thing.zmin, max(xmax - xmin, ymax - ymin)) >= _LEAST_SIZE_M
    return large and thing.zmin < _HIGHEST_BOTTOM_M and not is_building(thing.name)


def absent_names(names: Iterable[str]) -> list[str]:
    """Things that a scene with these names clearly lacks."""
    present = f" {' | '.join(names)} "
    return [
        name
        for name, alike in _NEAR_KINDS.items()
        if not any(f" {word} " in present or f" {word}s " in present for word in (name, *alike.split()))
    ]


def sentence_for(name: str, rng: Generator) -> str:
    return _SENTENCES[rng.integers(len(_SENTENCES))].format(name)
