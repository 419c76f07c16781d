"""Which of the catalogue's models are which category of object, and which of them only evaluation has."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Literal

from mobile_vla.sim.scenes.furniture import Model, catalogue

Split = Literal["training", "evaluation"]

_LARGEST_FILE_BYTES = 2_500_000
"""Larger models, which are mostly foliage, do not survive being simplified."""

# Model-labelled, from the catalogue's names and icons.
_NAMES = {
    "air conditioner": "Air conditioning - Internal unit",
    "aquarium": "Aquarium",
    "armchair": "Armchair|Winchester armchair|Modern armchair|Rattan armchair",
    "backpack": "Backpack",
    "bag": "Briefcase|Handbag",
    "ball": "Basketball|Soccer ball",
    "barrel": "Barrel",
    "basket": "Clothes basket|Shopping basket",
    "bathtub": "Bath|Corner bathtub|Island bath",
    "bed": "Bed|Child bed|Iron bed|Captain's bed|Day bed|Bunk bed|Mezzanine bed|Hospital bed",
    "bench": "Bench|Piano bench|Painted bench|Wood bank|Little bank",
    "bicycle": "Bike|Bicycle",
    "bookcase": "Bookcase|Full bookcase|Shelves|Vertical shelves",
    "bottle": "Wine bottle|Beer bottle|Spray bottle",
    "bowl": "Bowl|Bowl with fruits|Bowl with salad",
    "box": "Box|Cardboard box|Open cardboard box|Crate",
    "broom": "Broom",
    "chair": "Chair|Oak chair|Chair with cushion|Osaka chair|Folding chair|Cafe chair|Teck chair|Plastic chair",
    "chest of drawers": "Dresser with drawers|Chest|Filing cabinet|Changing table",
    "christmas tree": "Christmas tree",
    "clothes rack": "Clothes rack|Clothes horse",
    "coffee machine": "Coffee maker|Coffee machine|Coffee brewer",
    "coffee table": "Coffee table",
    "computer": "Laptop|Apple iBook|Apple iMac 1998|Apple iMac 2004",
    "cone": "Cone",
    "crib": "Baby bed|Crib",
    "curtain": "Curtain|Shower curtain",
    "desk": "Desk|Desk table|Wooden desk|Dressing table",
    "door": "Door|Exterior door|Double door|Double door with panes|Glass door",
    "exercise machine": "Indoor bike|Abdominal bench|Fitness tower",
    "fan": "Table fan|Rigged fan",
    "fire extinguisher": "Extinguisher",
    "fireplace": "Fireplace",
    "guitar": "Electric guitar",
    "kitchen cabinet": "Drawers cabinet|Lower cabinet|Small lower cabinet|Island",
    "ladder": "Step ladder|Small step ladder",
    "lamp": "Lamp|Desk lamp|Little lamp|Pedestal vase lamp",
    "microwave": "Microwave|Small oven",
    "nightstand": "Bedside table",
    "ottoman": "Puff",
    "pallet": "Pallet",
    "pendant lamp": "Hanging light|Pendant lamp|Ceiling lamp",
    "person": "Female|Male",
    "pet": "Cat|Dog|Bulldog|Siamese cat",
    "piano": "Grand piano|Upright piano",
    "picture": "Frame Chambord|Frame Hôi An",
    "plant": "Plant|Little plant|Cactus|Decorative plant|Indoor plant|Yucca|Spider plant|Orchids|Tulips|Bonsai tree",
    "printer": "Inkjet printer and scanner",
    "radiator": "Radiator",
    "range hood": "Range hood|Hood",
    "refrigerator": "Refrigerator|Large fridge|Fridge",
    "rocking horse": "Rocking horse",
    "shoes": "Slippers|Sneakers|Woman shoes|Mocassin",
    "shower": "Shower stall",
    "sink": "Washbasin|Vanity|Double vanity|Sink cabinet|Sink|Small lavatory",
    "sofa": "Sofa|Corner sofa|Couch|Winchester sofa|Futon couch|Clear sofa|Sofa 2 seats|Sofa 3 seats|Burlap sofa"
    "|Rattan sofa|Convertible sofa BZ",
    "speaker": "Speaker",
    "stool": "Stool|Bar stool|Bar chair",
    "stove": "Stove|Large stove",
    "stroller": "Stroller",
    "suitcase": "Suitcase",
    "table": "Table|Oak table|Table with tablecloth|Round table|Glass table|Folding table|Cafe table|Black table"
    "|Table on trestles|Wooden table|Wooden alder table|Wooden teak table|Rattan table",
    "teddy bear": "Teddy bear",
    "television": "TV|TV 16:9|Wall flat TV",
    "toilet": "Toilets unit",
    "toy": "Toy train|Wood toy|Biplane|Doll house|Tricycle|Skateboard",
    "trash can": "Dustbin|Bullet trash can|Residential trashcan|Park trashcan|Recycling bin",
    "treadmill": "Treadmill",
    "tv stand": "Television cabinet|TV stand",
    "vase": "Vase|Old jar|Pottery",
    "wall cabinet": "Upper cabinet|Small upper cabinet|Glass door cabinet|Upper shelves cabinet",
    "wardrobe": "Wardrobe|Cupboard",
    "washing machine": "Washing machine|Clothes washing machine|Dryer machine",
    "water cooler": "Water cooler",
    "wheelchair": "Wheelchair",
    "window": "Double-hung window|Turn window|Sliding window|Double window with large pane|Double window 3 panes"
    "|Double window 4 panes|Double French window small panes|Triple French window",
}
_CATEGORY_OF = {name: category for category, names in _NAMES.items() for name in names.split("|")}

EVALUATION_ONLY = frozenset(
    {"barrel", "bicycle", "christmas tree", "guitar", "piano", "rocking horse", "stroller", "suitcase", "treadmill"}
)
CATEGORIES = (*_NAMES, "dishwasher", "floor lamp")


def category_of(model: Model) -> str | None:
    """The catalogue has one name for some things that people tell apart by their size or their use."""
    category, height = _CATEGORY_OF.get(model.name), model.size[2]
    if category == "table" and height < 0.55:
        return "coffee table"
    if category == "lamp" and model.elevation > 1.0:
        return "pendant lamp"
    if category == "lamp" and height > 1.0:
        return "floor lamp"
    if category == "stove" and height < 0.5:
        return None
    if category == "armchair" and model.section == "Office":
        return "chair"
    return category


@cache
def models_by_category(folder: Path, split: Split) -> dict[str, tuple[Model, ...]]:
    """No model is in both splits. Evaluation has one in three of each category's, and some whole categories."""
    ranked: dict[str, list[Model]] = defaultdict(list)
    for model in sorted(catalogue(folder), key=lambda model: model.id):
        if (category := category_of(model)) and model.file_bytes <= _LARGEST_FILE_BYTES:
            ranked[category].append(model)
    chosen = {
        category: tuple(
            model
            for rank, model in enumerate(models)
            if (category in EVALUATION_ONLY or rank % 3 == 1) == (split == "evaluation")
        )
        for category, models in ranked.items()
    }
    return {category: models for category, models in chosen.items() if models}
