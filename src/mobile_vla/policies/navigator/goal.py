"""What was asked for, and how likely a landmark is to be it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from mobile_vla.core.episode import Traits
from mobile_vla.policies.navigator.config import ANY_OBJECT, BACKGROUND
from mobile_vla.policies.navigator.mapping.landmarks import Landmark
from mobile_vla.policies.navigator.perception.colours import COLOURS
from mobile_vla.policies.navigator.perception.recognition import Recogniser
from mobile_vla.policies.navigator.perception.vocabulary import ROOMS, VOCABULARY, entries_called

_CLASSIFIER_WEIGHT, _TEXT_WEIGHT = 0.85, 65.0
"""Of the classifier's log probability, and of the cosine between a view and a name."""
_UNTAUGHT_FLOOR, _TAUGHT_FLOOR = 0.015, 0.004
"""The classifier's say on a name that it was never taught, and the least that it can say for one that it was."""
_SYNONYM_COSINE = 0.955
_ASKED_FOR = 1.0
"""The log odds in favour of a name that is not in the vocabulary, since the user has reason to use it."""
_COLOUR_EVIDENCE = 1.0
_COLOUR_SHARE = (0.1, 0.4)
_BUILDING = ("wall", "floor", "ceiling", "doorway", "pillar")


class Goal:
    """It multiplies the evidence of the classifier, which knows some categories, and of the image-text model."""

    def __init__(self, named: Traits, categories: Sequence[str], recogniser: Recogniser) -> None:
        self.name = " ".join(filter(None, [named.colour, named.kind or "thing"]))
        self._colour = COLOURS.index(named.colour) if named.colour else None
        names, self._texts = [entry.name for entry in VOCABULARY], recogniser.vocabulary
        # What the classifier would call each name: itself, or else something broader.
        taught_as = [
            BACKGROUND
            if entry.name in _BUILDING
            else next((each for each in (entry.name, *entry.broader) if each in categories), None)
            for entry in VOCABULARY
        ]
        members = related = _members(named.kind)
        self._bonus = np.zeros(len(names))
        if named.kind and not members:
            # A "pool table" is to the classifier a table, but it is not any table: the two names compete.
            text, related = recogniser.embed_names([named.kind]), _by_last_words(named.kind)
            taught_as.append(taught_as[related[0]] if related else None)
            members = [*np.flatnonzero(self._texts @ text[0] > _SYNONYM_COSINE).tolist(), len(names)]
            self._texts, self._bonus = np.vstack([self._texts, text]), np.append(self._bonus, _ASKED_FOR)
        self._members = np.isin(np.arange(len(self._texts)), members)
        self._rooms = frozenset().union(*(VOCABULARY[index].rooms for index in related))
        self._taught = np.array([[category == name for category in categories] for name in taught_as], float)
        self._background = categories.index(BACKGROUND)
        self._any_object = categories.index(ANY_OBJECT)
        self._own_categories = self._taught[self._members].any(axis=0)
        self._affinities = np.array([self._affinity(category) for category in categories])

    def probability(self, landmark: Landmark) -> float:
        """Until the image-text model has seen the landmark, this is the classifier's opinion alone."""
        classified = landmark.probabilities
        if landmark.embedding is None:
            return float(classified[self._own_categories].sum() * self._colour_match(landmark))
        floor = np.where(self._taught.any(axis=1), _TAUGHT_FLOOR, _UNTAUGHT_FLOOR) + 0.3 * classified[self._any_object]
        prior = self._taught @ classified / np.maximum(self._taught @ self._taught.sum(axis=0), 1) + floor
        logits = _CLASSIFIER_WEIGHT * np.log(prior) + _TEXT_WEIGHT * self._texts @ landmark.embedding
        # Few objects have any one colour, so a match makes a doubtful name more likely to be right.
        bonus = self._bonus + _COLOUR_EVIDENCE * self._members * (self._colour is not None)
        return float(softmax(logits + bonus)[self._members].sum() * self._colour_match(landmark))

    def interest(self, landmark: Landmark) -> float:
        """How much it is worth a better view, or showing to the image-text model. One view does not rule it out."""
        classified = landmark.probabilities
        need = classified[self._own_categories].sum() + 0.3 * classified[self._any_object]
        # The classifier knows some categories from one model only, so its doubt is a reason to ask.
        doubt = (1.05 - classified.max()) * (1 - classified[self._background])
        need += doubt * (0.15 if self._own_categories.any() else 0.3)
        need *= self._colour_match(landmark)
        return float(
            need
            if landmark.embedding is None
            else max(self.probability(landmark), need * (0.8 - 0.5 * landmark.recognised_quality))
        )

    def affinity(self, landmark: Landmark) -> float:
        """From -1 to 1: whether it belongs in the same rooms as the goal."""
        return float(self._affinities @ landmark.probabilities)

    def _affinity(self, category: str) -> float:
        rooms = next((entry.rooms for entry in VOCABULARY if entry.name == category), frozenset())
        return 2 * len(rooms & self._rooms) / len(rooms) - 1 if rooms and self._rooms else 0.0

    def _colour_match(self, landmark: Landmark) -> float:
        return 1.0 if self._colour is None else float(np.interp(landmark.colours[self._colour], _COLOUR_SHARE, (0, 1)))


def _members(kind: str | None) -> list[int]:
    """The entries that count as the goal. A room is found by its furniture."""
    if kind is None:
        return [index for index, entry in enumerate(VOCABULARY) if entry.name not in _BUILDING]
    if kind in ROOMS.values():
        return [index for index, entry in enumerate(VOCABULARY) if entry.rooms == {kind}]
    return entries_called(kind)


def _by_last_words(kind: str) -> list[int]:
    """The entries for "table", given "oak table". The one of that very name comes first."""
    words = kind.split()
    found = next(filter(None, (entries_called(" ".join(words[start:])) for start in range(1, len(words)))), [])
    return sorted(found, key=lambda index: not kind.endswith(VOCABULARY[index].name))
