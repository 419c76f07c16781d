"""Instructions for routes: a clause for each doorway, and one for the goal. Evaluation has clauses of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.random import Generator

from mobile_vla.core.episode import Traits
from mobile_vla.sim import phrasing
from mobile_vla.sim.phrasing import frames, name_of, pick

Direction = Literal["left", "right", "ahead", "behind"]


@dataclass(frozen=True)
class Exit:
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


def phrase_route(book: RouteBook, rng: Generator, exits: Sequence[Exit], target: Traits) -> tuple[str, str]:
    """The whole instruction, and its last clause."""
    sentence, *rest = (_clause(book, rng, each) for each in exits)
    for clause in rest:
        sentence = pick(rng, book.joins).format(sentence, clause)
    last = pick(rng, book.arriving).format(name_of(target, rng))
    sentence = pick(rng, book.last_joins).format(sentence, last)
    return f"{sentence[0].upper()}{sentence[1:]}.", last


def _clause(book: RouteBook, rng: Generator, told: Exit) -> str:
    aside = told.direction in ("left", "right")
    ways = [
        (book.only, told.only),
        (book.aside, aside),
        (book.ahead, told.direction == "ahead"),
        (book.behind, told.direction == "behind"),
        (book.landmark, bool(told.landmark)),
        (book.aside_at_landmark, aside and bool(told.landmark)),
    ]
    true = [clauses for clauses, holds in ways if holds]
    clause, thing = pick(rng, true[rng.integers(len(true))]), told.landmark and name_of(told.landmark, rng)
    return clause.format(door=pick(rng, _DOORS), side=told.direction, thing=thing)
