"""Instructions for generated goals. Evaluation has sentence frames of its own."""

from dataclasses import dataclass

from numpy.random import Generator

from mobile_vla.core.episode import Side, Traits


@dataclass(frozen=True)
class Phrasebook:
    going: tuple[str, ...]
    statements: tuple[str, ...]
    """Ways to name a goal that are not commands, and so take no courtesy."""
    following: tuple[str, ...]
    passing: tuple[str, ...]
    joins: tuple[str, ...]
    courtesies: tuple[str, ...]


def frames(text: str) -> tuple[str, ...]:
    return tuple(frame.strip() for frame in text.split("|"))


TRAINING = Phrasebook(
    going=frames(
        """go to the {} | go to the {} | move to the {} | drive to the {} | navigate to the {} | approach the {}
        | find the {} | head to the {} | walk to the {} | reach the {} | get to the {} | go towards the {}
        | move toward the {} | drive up to the {} | stop at the {} | stop next to the {} | go and stand by the {}
        | look for the {} and go there | find the {} and stop in front of it | get close to the {}
        | take me to the {} | come to the {} | visit the {}
        | go over to the {} | search for the {} | park near the {} | proceed to the {} | locate a {} and wait there
        | steer towards the {} | end up at the {}"""
    ),
    statements=frames(
        """{} | the {} | your goal is the {} | the target is the {} | I need you at the {}
        | there is a {} in the room, drive to it"""
    ),
    following=frames(
        """follow the {} | follow the {} | follow that {} | go after the {} | stay with the {} | chase the {}
        | track the {} | keep following the {} | stay close behind the {} | drive behind the {} as it moves"""
    ),
    passing=frames(
        """pass the {obstacle} on the {side} | go around the {obstacle} on the {side} | keep to the {side}
        | go {side} around the {obstacle} | stay to the {side} of the {obstacle} | take the {side} path
        | drive around the {side} side of the {obstacle} | avoid the {obstacle} by going {side} | go {side}
        | pass on the {side} | use the {side} side | move past the {obstacle} on the {side} side
        | bear {side} at the {obstacle} | detour to the {side} | steer {side} of the {obstacle}
        | take the way to the {side} of the {obstacle} | veer {side} to get by the {obstacle}
        | choose the {side} route | get round the {obstacle} via the {side} | dodge the {obstacle} to the {side}"""
    ),
    joins=frames(
        """{passing} and {going} | {passing}, then {going} | {going}, {passing} | {going} and {passing}
        | {going}. {passing} | {passing} to {going} | first {passing}, and after that {going}"""
    ),
    courtesies=frames("{} | {} | {} | {} | {}. | please {} | {}, please | robot, {} | now {} | can you {}? | {}!"),
)
EVALUATION = Phrasebook(
    going=frames(
        """make your way to the {} | travel to the {} | roll over to the {} | head for the {} and halt beside it
        | seek out the {} | pull up by the {} | advance until you are near the {}"""
    ),
    statements=frames("your destination is the {}"),
    following=frames("tail the {} | keep up with the {} | pursue the {} | accompany the {} wherever it goes"),
    passing=frames(
        """skirt the {obstacle} on the {side} | swing {side} of the {obstacle} | circle the {obstacle} by the {side}
        | slip past the {obstacle} along the {side} side | bypass the {obstacle} to the {side}"""
    ),
    joins=frames("{passing}; next, {going} | {going}, but {passing} | {going}, and on the way {passing}"),
    courtesies=frames("{} | {} | kindly {} | {}, thanks"),
)

OTHER_NAMES = {
    "box": ("cube", "block"),
    "ball": ("sphere",),
    "barrel": ("drum",),
    "cup": ("mug",),
    "plant": ("potted plant",),
    "cone": ("traffic cone",),
    "ladder": ("stepladder",),
}
_OBSTACLES = ("obstacle", "obstacle", "barrier", "partition")


def pick(rng: Generator, choices: tuple[str, ...]) -> str:
    return choices[rng.integers(len(choices))]


def name_of(named: Traits, rng: Generator) -> str:
    noun = named.kind or pick(rng, ("thing", "object", "one"))
    if noun in OTHER_NAMES and rng.random() < 0.25:
        noun = pick(rng, OTHER_NAMES[noun])
    return f"{named.colour} {noun}" if named.colour else noun


def phrase(book: Phrasebook, rng: Generator, named: Traits, side: Side | None, following: bool = False) -> str:
    name = name_of(named, rng)
    frame = pick(rng, book.following if following else book.going if side else book.going + book.statements)
    sentence = frame.format(name)
    if side:
        passing = pick(rng, book.passing).format(obstacle=pick(rng, _OBSTACLES), side=side)
        sentence = pick(rng, book.joins).format(going=sentence, passing=passing)
    if frame not in book.statements:
        sentence = pick(rng, book.courtesies).format(sentence)
    return sentence[0].upper() + sentence[1:] if rng.random() < 0.25 else sentence
