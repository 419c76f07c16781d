"""A route's measured moves in plain words, and whether a sentence agrees with them."""

import math
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from mobile_vla.core.motion import Pose

_TURN_RAD = math.radians(40)
_TURNING_RAD = math.radians(1)
"""In one control period."""
_WALK_M = 0.7
_SIDES = re.compile(r"\b(left|right)", re.IGNORECASE)
_TURNS = re.compile(r"\b(?:turn|turning|bear|veer|take a|make a)(?: to the)? (left|right)\b", re.IGNORECASE)
_REVERSING = re.compile(r"\b(turn\w* a?round|back|backwards?|u-turn)\b", re.IGNORECASE)


def outline(poses: Sequence[Pose]) -> list[str]:
    """Such as `walk forward`, `turn left`, `walk forward`. Glances and slight bends are left out."""
    moves = np.array([start.twist_to(end, 1.0) for start, end in pairwise(poses)])
    yaw = uniform_filter1d(moves[:, 2], 3)
    phrases, walked = [], 0.0
    for side, group in groupby(
        range(len(moves)), key=lambda step: np.sign(yaw[step]) * (abs(yaw[step]) > _TURNING_RAD)
    ):
        ahead, _, turned = moves[list(group)].sum(axis=0)
        if side and abs(turned) >= _TURN_RAD:
            phrases += ["walk forward"] * (walked >= _WALK_M) + [f"turn {'left' if turned > 0 else 'right'}"]
            walked = 0.0
        walked += float(ahead)
    phrases += ["walk forward"] * (walked >= _WALK_M)
    return [phrase for phrase, _ in groupby(phrases)] or ["move on"]


def sides_in(text: str) -> list[str]:
    return [side.lower() for side in _SIDES.findall(text)]


def agrees(sentence: str, phrases: Sequence[str]) -> bool:
    """Whether it names the measured turns, in their order, as turns, and no other side or turn."""
    turns = [side.lower() for side in _TURNS.findall(sentence)]
    return sides_in(sentence) == turns == sides_in(" ".join(phrases)) and not _REVERSING.search(sentence)
