"""What was asked for, and how likely a landmark is to be it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from mobile_vla.core.episode import Traits
from mobile_vla.policies.navigator.mapping.landmarks import Landmark
from mobile_vla.policies.navigator.perception.colours import COLOURS
from mobile_vla.policies.navigator.perception.recognition import Recogniser
from mobile_vla.policies.navigator.perception.vocabulary import ROOMS, VOCABULARY, entries_called

BACKGROUND, ANY_OBJECT = "wall", "object"
"""The classifier's categories for what is no object, and for an object of no category that it knows."""

_CLASSIFIER_WEIGHT, _TEXT_WEIGHT = 0.7, 55.0
"""Of the classifier's log probability, and of the cosine between a view and a name."""
_UNTAUGHT, _LEAST = 0.015, 0.004
"""The classifier's say on a name that it was never taught, and the least that it can say for one that it was."""
_SYNONYM_COSINE = 0.955
_COLOUR_SHARE = (0.1, 0.4)
_BUILDING = ("wall", "floor", "ceiling", "doorway", "pillar")


class Goal:
    """The classifier knows some categories well, and the image-text model knows any name. Their evidence is multiplied."""

    def __init__(self, named: Traits, categories: Sequence[str], recogniser: Recogniser) -> None:
        self.name = " ".join(filter(None, [named.colour, named.kind or "thing"]))
        self._colour = COLOURS.index(named.colour) if named.colour else None
        names, self._texts = [entry.name for entry in VOCABULARY], recogniser.vocabulary
        # What the classifier would call each name: itself, or else something broader.
        taught_as = [
            next((each for each in (entry.name, *entry.broader) if each in categories), None) for entry in VOCABULARY
        ]
        members = _members(named.kind)
        if named.kind and not entries_called(named.kind) and named.kind not in ROOMS.values():
            text = recogniser.embed_names([named.kind])
            members += np.flatnonzero(self._texts @ text[0] > _SYNONYM_COSINE).tolist()
            taught_as.append(taught_as[members[0]] if members else None)
            self._texts, members = np.vstack([self._texts, text]), [*members, len(names)]
        self._members = np.isin(np.arange(len(self._texts)), members)
        self._rooms = frozenset().union(*(VOCABULARY[index].rooms for index in members if index < len(names)))
        taught_as[: len(_BUILDING)] = [BACKGROUND] * len(_BUILDING)
        self._taught = np.array([[category == name for category in categories] for name in taught_as], float)
        self._any_object = categories.index(ANY_OBJECT)
        self._own_categories = self._taught[self._members].any(axis=0)
        self._affinities = np.array([self._affinity(category) for category in categories])

    def probability(self, landmark: Landmark) -> float:
        """Until the image-text model has seen the landmark, this is the classifier's opinion alone."""
        classified = landmark.probabilities
        if landmark.embedding is None:
            return float(classified[self._own_categories].sum() * self._colour_match(landmark))
        floor = np.where(self._taught.any(axis=1), _LEAST, _UNTAUGHT) + 0.3 * classified[self._any_object]
        prior = self._taught @ classified / np.maximum(self._taught @ self._taught.sum(axis=0), 1) + floor
        logits = _CLASSIFIER_WEIGHT * np.log(prior) + _TEXT_WEIGHT * self._texts @ landmark.embedding
        return float(softmax(logits)[self._members].sum() * self._colour_match(landmark))

    def interest(self, landmark: Landmark) -> float:
        """How much it is worth showing to the image-text model."""
        classified = landmark.probabilities
        chance = classified[self._own_categories].sum() + 0.3 * classified[self._any_object]
        # The classifier knows some categories from one model only, so its doubt is a reason to ask.
        doubt = (1.05 - classified.max()) * (1 - classified[self._taught[0] > 0].sum())
        chance += doubt * (0.15 if self._own_categories.any() else 0.3)
        chance *= self._colour_match(landmark)
        return float(chance if landmark.embedding is None else self.probability(landmark))

    def affinity(self, landmark: Landmark) -> float:
        """From -1 to 1: whether it belongs in the same rooms as the goal."""
        return float(self._affinities @ landmark.probabilities)

    def _affinity(self, category: str) -> float:
        rooms = next((entry.rooms for entry in VOCABULARY if entry.name == category), frozenset())
        return 2 * len(rooms & self._rooms) / len(rooms) - 1 if rooms and self._rooms else 0.0

    def _colour_match(self, landmark: Landmark) -> float:
        return 1.0 if self._colour is None else float(np.interp(landmark.colours[self._colour], _COLOUR_SHARE, (0, 1)))


def _members(kind: str | None) -> list[int]:
    """The entries that count as the goal. A room is found by its furniture, and "oak table" by its last words."""
    if kind is None:
        return list(range(len(_BUILDING), len(VOCABULARY)))
    if kind in ROOMS.values():
        return [index for index, entry in enumerate(VOCABULARY) if entry.rooms == {kind}]
    words = kind.split()
    return next(filter(None, (entries_called(" ".join(words[start:])) for start in range(len(words)))), [])
