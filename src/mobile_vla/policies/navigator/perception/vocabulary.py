"""Common indoor objects: what else they are called, and where they are found. The table is model-written.

A goal need not be here. These are what it competes with when something is recognised, and what tells one room from
another when the robot chooses where to look.
"""

from dataclasses import dataclass

ROOMS = {"l": "living room", "k": "kitchen", "b": "bedroom", "w": "bathroom", "o": "office", "s": "store room"}

# name | the broader names that it also answers to | the rooms in which it is usual | its synonyms
_TABLE = """
wall | | |
floor | | |
ceiling | | |
doorway | | |
pillar | | | column
door | | | front door
window | | |
curtain | | | blind, drape
stairs | | | staircase, steps
radiator | | | heater
air conditioner | | |
picture | | | painting, poster, photo, photo frame, picture frame
mirror | | wb |
clock | | |
rug | | | carpet, mat
sofa | seat | l | couch, settee, loveseat
armchair | chair, seat | lo | recliner, easy chair
chair | seat | lko | dining chair
office chair | chair, seat | o | desk chair, swivel chair
stool | seat | k | bar stool
bench | seat | |
ottoman | seat | l | pouf, bean bag, footstool
table | | lk | dining table, kitchen table
coffee table | table | l | side table
desk | | ob |
tv stand | | l | tv cabinet, tv unit, media console
television | screen | l | tv, telly, tv set
speaker | | l | loudspeaker
bookcase | shelf | lo | bookshelf
shelf | | so | shelving, rack, shelving unit, storage rack
fireplace | | l |
piano | | l |
guitar | | |
aquarium | | l | fish tank
plant | | l | potted plant, houseplant, pot plant, flower
vase | | l |
lamp | light | b | desk lamp, table lamp
floor lamp | lamp, light | l | standing lamp
pendant lamp | light | | chandelier, ceiling lamp
fan | | |
bed | | b |
bunk bed | bed | b | loft bed
crib | | b | cot
nightstand | | b | bedside table, night table
wardrobe | cupboard, cabinet | b | closet, armoire
chest of drawers | cabinet | b | dresser, drawer, filing cabinet
clothes rack | | b | coat rack
shoe rack | | |
pillow | | bl | cushion
kitchen cabinet | cabinet, cupboard | k | kitchen counter, counter, countertop, worktop
wall cabinet | cabinet, cupboard | k |
refrigerator | | k | fridge, freezer
stove | | k | cooker, oven, hob, range
range hood | | k |
dishwasher | | k |
microwave | | k | microwave oven
coffee machine | | k | coffee maker
kettle | | k |
toaster | | k |
sink | | kw | washbasin, basin
bottle | | k |
bowl | | k |
cup | | k | mug
trash can | | ko | bin, garbage can, waste basket, wastebasket, dustbin, rubbish bin, trash bin, recycling bin
toilet | | w | loo, lavatory
bathtub | | w | bath, tub
shower | | w |
towel | | w |
washing machine | | ws | washer, dryer
basket | | | laundry basket
computer | screen | o | laptop, monitor, pc
printer | | o |
whiteboard | | o |
water cooler | | o |
book | | |
box | | s | cardboard box, carton, crate
pallet | | s |
bucket | | s | pail
barrel | | s |
cart | | s | trolley
ladder | | s | stepladder
broom | | | mop
vacuum cleaner | | |
fire extinguisher | | |
cone | | s | traffic cone
exercise machine | | | gym equipment, exercise bike
dumbbell | | |
ball | | | football, basketball
bicycle | | | bike
wheelchair | | |
suitcase | | | luggage
backpack | bag | | rucksack
bag | | | handbag
shoes | | | shoe, boot
umbrella | | |
toy | | |
teddy bear | toy | b | stuffed animal
pet | | | dog, cat
person | | | man, woman, human, people
robot | | |
"""


@dataclass(frozen=True)
class Entry:
    name: str
    broader: tuple[str, ...]
    rooms: frozenset[str]
    synonyms: tuple[str, ...]


def _entry(line: str) -> Entry:
    name, broader, rooms, synonyms = (part.strip() for part in line.split("|"))

    def listed(text: str) -> tuple[str, ...]:
        return tuple(text.split(", ")) if text else ()

    return Entry(name, listed(broader), frozenset(ROOMS[letter] for letter in rooms), listed(synonyms))


VOCABULARY = tuple(map(_entry, _TABLE.strip().splitlines()))


def entries_called(name: str) -> list[int]:
    """The places in VOCABULARY of whatever answers to exactly that name, in the singular or the plural."""
    forms = {name, name.removesuffix("s"), name.removesuffix("es"), name.replace("ves", "f")}
    forms |= {entry.name for entry in VOCABULARY if forms.intersection(entry.synonyms)}
    return [index for index, entry in enumerate(VOCABULARY) if forms.intersection((entry.name, *entry.broader))]
