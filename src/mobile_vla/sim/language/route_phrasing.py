"""Instructions for routes: a clause for each doorway, and one for the goal. Evaluation has clauses of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from mobile_vla.core.episode import Traits
from mobile_vla.core.routes import Direction, Exit, Route
from mobile_vla.sim.language import phrasing
from mobile_vla.sim.language.phrasing import frames, name_of, pick


@dataclass(frozen=True)
class Clues:
    """What singles out one doorway of a room. Any one of these is enough."""

    direction: Direction | None
    """From where the robot starts, or else as it enters the room."""
    landmark: Traits | None
    only: bool
    """The room has no other way on."""


@dataclass(frozen=True)
class RouteBook:
    only: tuple[str, ...]
    aside: tuple[str, ...]
    ahead: tuple[str, ...]
    behind: tuple[str, ...]
    landmark: tuple[str, ...]
    aside_at_landmark: tuple[str, ...]
    arriving: tuple[str, ...]
    joins: tuple[str, ...]
    last_joins: tuple[str, ...]


TRAINING = RouteBook(
    only=frames(
        """leave the room | exit the room | go out of this room | go through the {door} | walk into the next room
        | carry on to the next room | find the {door} and go through it | head out"""
    ),
    aside=frames(
        """turn {side} and go through the {door} | take the {door} on your {side} | go into the room on the {side}
        | turn {side} | go {side} | leave by the {door} to the {side} | make a {side} into the next room
        | enter the room to your {side} | bear {side} and exit | use the {side} {door}"""
    ),
    ahead=frames(
        """go straight through the {door} | take the {door} in front of you | keep going straight | go straight on
        | walk forward into the next room | enter the room ahead | cross to the {door} ahead"""
    ),
    behind=frames(
        """turn around and go through the {door} | take the {door} behind you | turn back and leave the room
        | make a u-turn and exit"""
    ),
    landmark=frames(
        """go through the {door} by the {thing} | take the {door} next to the {thing} | exit near the {thing}
        | leave the room where the {thing} stands | find the {thing} and use the {door} beside it
        | walk past the {thing} into the next room | go out by the {thing}"""
    ),
    aside_at_landmark=frames(
        """turn {side} and leave by the {thing} | go {side}, to the {door} near the {thing}
        | take the {door} on the {side}, next to the {thing} | turn {side} and pass the {thing}"""
    ),
    arriving=(*phrasing.TRAINING.going, *frames("stop by the {} | wait at the {} | finish at the {} in that room")),
    joins=frames("{}, {} | {}, then {} | {}. Then {} | {} and {} | {}, and after that {}"),
    last_joins=frames("{}, and {} | {}, then {} | {}. Finally, {} | {} and {} | {}. There, {}"),
)
EVALUATION = RouteBook(
    only=frames("step out of the room | pass into the adjoining room | continue out through the {door}"),
    aside=frames(
        "hang a {side} through the {door} | swing {side} into the adjoining room | pick the {door} off to the {side}"
    ),
    ahead=frames("continue dead ahead through the {door} | press straight on into the room facing you"),
    behind=frames("spin round and pass through the {door} | double back through the {door} at your rear"),
    landmark=frames(
        """slip through the {door} close to the {thing} | pick the {door} that the {thing} is nearest
        | depart alongside the {thing}"""
    ),
    aside_at_landmark=frames(
        "hang a {side} and depart near the {thing} | swing {side} to the {door} close to the {thing}"
    ),
    arriving=phrasing.EVALUATION.going,
    joins=frames("{}; next, {} | {}. Afterwards {} | {}, and from there {}"),
    last_joins=frames("{}; lastly, {} | {}. Once inside, {} | {}, and to end, {}"),
)
_DOORS = ("door", "doorway", "doorway", "opening")


@dataclass(frozen=True)
class Telling:
    instruction: str
    last_clause: str
    route: Route
    """What the instruction says, which may be only some of the clues."""


def phrase_route(book: RouteBook, rng: Generator, exits: Sequence[Clues], target: Traits) -> Telling:
    (sentence, *rest), said = zip(*(_clause(book, rng, each) for each in exits), strict=True)
    for clause in rest:
        sentence = pick(rng, book.joins).format(sentence, clause)
    last = pick(rng, book.arriving).format(name_of(target, rng))
    sentence = pick(rng, book.last_joins).format(sentence, last)
    return Telling(f"{sentence[0].upper()}{sentence[1:]}.", last, Route(said, target))


def _clause(book: RouteBook, rng: Generator, told: Clues) -> tuple[str, Exit]:
    aside = told.direction in ("left", "right")
    ways = [
        (book.only, Exit(), told.only),
        (book.aside, Exit(told.direction), aside),
        (book.ahead, Exit("ahead"), told.direction == "ahead"),
        (book.behind, Exit("behind"), told.direction == "behind"),
        (book.landmark, Exit(None, told.landmark), bool(told.landmark)),
        (book.aside_at_landmark, Exit(told.direction, told.landmark), aside and bool(told.landmark)),
    ]
    true = [(clauses, said) for clauses, said, holds in ways if holds]
    clauses, said = true[rng.integers(len(true))]
    clause, thing = pick(rng, clauses), told.landmark and name_of(told.landmark, rng)
    return clause.format(door=pick(rng, _DOORS), side=told.direction, thing=thing), said
