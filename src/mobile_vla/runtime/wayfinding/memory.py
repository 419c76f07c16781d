"""What is remembered from frame to frame: where doorways, named things and obstacles are."""

import cmath
from dataclasses import dataclass

import numpy as np

from mobile_vla.core.motion import Pose
from mobile_vla.runtime.wayfinding.sighting import Places, Shares, place_of, seen_from

_RANGE_ERROR, _BEARING_ERROR, _LEAST_ERROR_M = 0.25, 0.06, 0.05
_KEPT = 0.55
"""Of what earlier frames said. Their errors are alike, so they must not outweigh a nearer look."""
_FAINTEST, _SAME_M = 0.25, 1.0
_MISSED = 0.4
_BLIND_M, _MOST_OBSTACLES = 0.7, 400


@dataclass(eq=False)
class Mark:
    place: complex
    information: np.ndarray
    """The inverse of the place's covariance."""
    through: complex = 0j
    evidence: float = 0.0
    peak: float = 0.0
    """The highest probability that a frame gave it."""

    def is_at(self, place: complex, through: complex, eye: Pose) -> bool:
        ours, theirs = (each - place_of(eye) for each in (self.place, place))
        log_ratio, nearer = cmath.log(ours / theirs), min(abs(ours), abs(theirs))
        beside = abs(log_ratio.imag) * nearer < 0.55 + 0.12 * nearer
        alike = (self.through * through.conjugate()).real >= 0.3 * abs(self.through * through)
        return alike and (abs(self.place - place) < _SAME_M or (beside and abs(log_ratio.real) < 0.6))

    def sighted(self, place: complex, through: complex, probability: float, eye: Pose) -> None:
        """A Kalman update. A picture gives the bearing far better than the distance."""
        sight = place - place_of(eye)
        axes = np.array([[sight.real, sight.imag], [-sight.imag, sight.real]]) / abs(sight)
        errors = _LEAST_ERROR_M + abs(sight) * np.array([_RANGE_ERROR, _BEARING_ERROR])
        information = probability * axes.T @ np.diag(errors**-2) @ axes
        self.information = _KEPT * self.information + information
        surprise = place - self.place
        self.place += complex(*np.linalg.solve(self.information, information @ (surprise.real, surprise.imag)))
        self.through += probability * through
        self.evidence, self.peak = min(self.evidence + probability, 4.0), max(self.peak, probability)


def update_marks(marks: list[Mark], shares: Shares, places: Places, throughs: Places, eye: Pose, view: float) -> None:
    """Each run of likely columns is one sighting. `view` is half the field of view."""
    likely = np.flatnonzero(shares > min(_FAINTEST, max(shares.max() / 2, _FAINTEST / 3)))
    apart = (np.diff(likely) > 1) | (abs(np.diff(places[likely])) > 0.7)
    unseen = set(marks)
    for run in filter(len, np.split(likely, np.flatnonzero(apart) + 1)):
        place, through = (complex(np.average(each[run], weights=shares[run] ** 2)) for each in (places, throughs))
        known = [mark for mark in marks if mark.is_at(place, through, eye)]
        if not known:
            marks.append(Mark(place, np.zeros((2, 2))))
        mark = min(known, key=lambda each: abs(each.place - place), default=marks[-1])
        mark.sighted(place, through, float(shares[run].max()), eye)
        unseen.discard(mark)
    for mark in unseen:
        sight = seen_from(eye, mark.place)
        mark.evidence -= _MISSED * bool(abs(np.angle(sight)) < 0.7 * view and abs(sight) > 1.0)
    marks[:] = [mark for mark in marks if mark.evidence > 0]


def updated_obstacles(old: Places, new: Places, eye: Pose) -> Places:
    """A frame replaces whatever was remembered of the floor that it shows."""
    before, now = seen_from(eye, old), seen_from(eye, new)
    bearings = np.angle(now)
    shown = (bearings.min() < np.angle(before)) & (np.angle(before) < bearings.max()) & (abs(before) > _BLIND_M)
    return np.concatenate([old[~shown], new])[-_MOST_OBSTACLES:]
