"""Sentences for the reader of `routes`: the suite's wording for training, and more that people use."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import get_args

from numpy.random import Generator

from mobile_vla.core.episode import Traits
from mobile_vla.core.routes import Direction, Route
from mobile_vla.sim.language import phrasing, route_phrasing
from mobile_vla.sim.language.phrasing import frames, pick

_MOST_EXITS = 5
_STRANGE, _AIMLESS = 0.04, 0.08
"""The shares of colours and of kinds that the simulator lacks, and of routes with no goal. All are to be refused."""
OTHER_COLOURS = frames("white | black | grey | gray | brown | pink | silver | gold | beige | cyan | wooden | metal")
OTHER_KINDS = frames(
    """sofa | couch | bed | desk | fridge | sink | shelf | cabinet | window | television | oven | piano | bin | bag
    | person | car | book | clock | stairs | toilet | mirror | bench | computer | shoe | vase | fan
    | dog | rug | bike | toy"""
)


def _combined(*parts: str) -> tuple[str, ...]:
    return tuple(" ".join(filter(None, words)) for words in product(*map(frames, parts)))


_THROUGH = "go through the {door} | take the {door} | use the {door} | walk through the {door} | exit by the {door}"
_ASIDE = "on the {side} | on your {side} | to the {side} | to your {side} | at your {side}"
_BY = "by the {thing} | near the {thing} | next to the {thing} | beside the {thing} | at the {thing}"
_LINKS = frames(
    """now | later | second | third | at last | after this | when you are through | having done that | in there
    | when that is done | to finish | in the end | following that | at that point | subsequently | please | also"""
)
_JOINS = (
    *(f"{{}}{before} {link}{after} {{}}" for link in _LINKS for before in (",", ".", ", and") for after in ("", ",")),
    *frames("{} then {} | {} and then {} | {}, {} | {}. {} | {} and {} | {}, then {}") * 16,
)
_SUITE = route_phrasing.TRAINING
_EVERYDAY = route_phrasing.RouteBook(
    only=_SUITE.only + _combined(_THROUGH) + frames("exit | leave | go out | go into the next room"),
    aside=_combined(_THROUGH, _ASIDE) + _combined("| turn | go | take a | head", "{side}", "| | through the {door}"),
    ahead=_combined(
        f"{_THROUGH} | go straight through the {{door}}", "in front of you | ahead | straight ahead | opposite"
    )
    + _combined("| go | keep | carry on", "straight | straight ahead"),
    behind=_combined(_THROUGH, "behind you")
    + _combined(
        "turn round | turn around | rotate 180 degrees | go back | do an about-face | reverse your direction",
        "| and leave | and use the {door}",
    ),
    landmark=_combined(f"{_THROUGH} | leave | exit", _BY),
    aside_at_landmark=_combined(
        "turn {side} | go {side} | take the {door} on the {side} | take the {side} {door}", _BY
    ),
    arriving=(*_SUITE.arriving, *frames("{} | the {} | stop at the {} | stop by the {} | go to the {}") * 2),
    joins=_JOINS,
    last_joins=_JOINS,
)
BOOKS = _SUITE, _EVERYDAY


def draw_sentence(pairs: Sequence[tuple[str, str]], rng: Generator) -> tuple[str, Route]:
    """With what it says. `pairs` are the colours and kinds that things may have."""

    def thing() -> Traits:
        (colour, kind), chance, strange = pairs[int(rng.integers(len(pairs)))], rng.random(), rng.random(2) < _STRANGE
        colour, kind = (
            pick(rng, OTHER_COLOURS) if strange[0] else colour,
            pick(rng, OTHER_KINDS) if strange[1] else kind,
        )
        return Traits(colour=colour if chance > 0.2 else None, kind=kind if chance < 0.95 else None)

    directions, goal, book = get_args(Direction), thing(), BOOKS[rng.integers(len(BOOKS))]
    clues = [
        route_phrasing.Clues(directions[rng.choice(4, p=(0.3, 0.3, 0.25, 0.15))], thing(), True)
        for _ in range(rng.integers(_MOST_EXITS + 1))
    ]
    if not clues:
        return phrasing.phrase(phrasing.TRAINING, rng, goal, None), Route((), goal)
    aimless = rng.random() < _AIMLESS
    told = route_phrasing.phrase_route(replace(book, last_joins=("{}",)) if aimless else book, rng, clues, goal)
    return told.instruction, replace(told.route, goal=Traits()) if aimless else told.route
