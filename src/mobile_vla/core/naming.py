"""The thing that an English instruction names. Only the words around it are known here, so it can be any thing."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

from mobile_vla.core.episode import Traits
from mobile_vla.core.errors import UnreadableInstruction


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DETERMINERS = _words("the a an that this those these my your our his her their its some any")
_TOWARDS = _words("to toward towards")
_SEEKING = _words("look search head make")
_NEARNESS = _words("next close closest nearest")
_GRAMMAR = _TOWARDS | _words(
    """for at by near next beside behind before after in into inside on onto over up out off of from with along across
    around past through under between against until till close closer ahead forward straight there here now then first
    and or but so if when where which who is are be it it's you i i'd me we us them can could would will should must
    please thanks thank just again slowly quickly carefully kindly directly yourself"""
)
_VERBS = _words(
    """go going move drive navigate approach find head walk reach get stop stand look take come visit search park
    proceed locate wait steer end travel roll halt seek pull advance make bring lead show stay turn run need want like
    let's hey hi ok okay robot"""
)
"""These are nouns after a determiner, as in "the tv stand"."""
_NOT_THINGS = _words("way goal target destination front side left right back path direction job task look")
_ANY_THING = _words("thing object one item something")
_CONTRARY = _words("not no dont cannot never avoid away clear leave except without instead from off")


@dataclass
class _Phrase:
    before: list[str]
    """The words since the last phrase."""
    words: list[str] = field(default_factory=list)

    @property
    def determined(self) -> bool:
        return not _DETERMINERS.isdisjoint(self.before[-1:])

    @property
    def headed_for(self) -> bool:
        """As in "to the sofa", and not in "next to the sofa"."""
        *_, first, second = "", "", *(word for word in self.before if word not in _DETERMINERS)
        return (second in _TOWARDS and first not in _NEARNESS) or (second == "for" and first in _SEEKING)


def _phrases(words: list[str]) -> list[_Phrase]:
    phrases = [_Phrase([])]
    for word, following in pairwise([*words, "."]):
        last = phrases[-1]
        joins = word == "of" and last.words and last.words[-1] not in _NOT_THINGS and following not in _DETERMINERS
        other = word in _GRAMMAR | _DETERMINERS or not word[0].isalnum() or (word in _VERBS and not last.determined)
        ends_a_name = word == "can" and last.words and last.determined
        if (joins or ends_a_name or not other) and not (last.words and word in ("right", *_NEARNESS)):
            last.words.append(word)
        elif last.words:
            phrases.append(_Phrase([word]))
        else:
            last.before.append(word)
    return [
        phrase
        for phrase in phrases
        if phrase.words and phrase.words[-1] not in _NOT_THINGS and phrase.words != ["room"]
    ]


def named_in(instruction: str, colours: Collection[str]) -> Traits:
    """Of several things, the one that it says to go to, or else the first."""
    words = re.findall(r"\w[\w'-]*|[^\w\s]", instruction.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    words = " ".join(words).replace("right away", "now").split()
    if contrary := [word for word in words if word in _CONTRARY or word.endswith("n't")]:
        raise UnreadableInstruction(
            f'This policy only goes to things, and cannot heed "{contrary[0]}". Say just where to go.'
        )
    # Other words, as in "hello" or "slow down", might be taken for things, and start a search.
    phrases = [
        phrase
        for phrase in _phrases(words)
        if phrase.determined or phrase.headed_for or phrase.before[-1:] == ["find"] or phrase.words[0] in colours
    ]
    *leading, head = max(phrases, key=lambda phrase: phrase.headed_for).words if phrases else ["thing"]
    colour = next((word for word in leading if word in colours), None)
    kind = None if head in _ANY_THING else " ".join(word for word in (*leading, head) if word != colour)
    if not (colour or kind) or kind in set(colours) - {"orange"}:
        raise UnreadableInstruction(f'{instruction!r} names no thing to go to. Say it as in "go to the sofa".')
    return Traits(colour=colour, kind=kind)
