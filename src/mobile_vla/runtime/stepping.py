"""The session of a trained policy. A checkpoint and its export differ only in what computes the stages."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.actions import ActionSpace, ContinuousSpace
from mobile_vla.core.errors import DamagedWeights
from mobile_vla.core.images import Image, squash
from mobile_vla.core.instructions import readable
from mobile_vla.core.motion import STOP, Twist
from mobile_vla.core.policy import Context, Decision, PolicySpec, Session
from mobile_vla.core.stopping import means_stop
from mobile_vla.core.windows import history

Array = NDArray[np.float32]

_SEEN = 0.5
_ANY_GOAL = "go to the box"
"""Stands in for "stop", which names nothing that a network could look for."""


@dataclass(frozen=True)
class Verdict:
    chunk: Array
    """(steps, outputs): twists as shares of their limits, or the probability of each row of a table."""
    arrival: float
    """A probability."""


class LocalPolicy(ABC):
    """A policy that runs on this machine, in stages that can be timed."""

    spec: PolicySpec
    device: str
    precision: str

    @abstractmethod
    def start(self, instruction: str) -> Session: ...

    @abstractmethod
    def step_flops(self) -> int:
        """The multiplications and additions in one step's matrix products and convolutions."""

    @abstractmethod
    def bind(self, instruction: str) -> Any:
        """All the work that depends only on the instruction."""

    @abstractmethod
    def see(self, frame: Image) -> Any:
        """A frame of the spec's size, through the image tower."""

    @abstractmethod
    def follow(self, seen: Any, bound: Any) -> Any:
        """The rest of the work on one frame."""

    decide: Callable[..., Any]
    """The work on all that is remembered."""


class StagedPolicy(LocalPolicy):
    """An encoder, a memory over a window, and a head."""

    window: int

    def start(self, instruction: str) -> "StagedSession":
        return StagedSession(self, instruction)

    @abstractmethod
    def follow(self, seen: Any, bound: Any) -> tuple[Array, Array | None]:
        """The frame's feature, and its map of the named thing."""

    @abstractmethod
    def decide(self, features: Array) -> Verdict:
        """From (window, feature size)."""


class StagedSession:
    """Keeps the last window of features, so each frame is encoded once and every step costs the same."""

    def __init__(self, stages: StagedPolicy, instruction: str) -> None:
        instruction = readable(instruction, stages.spec)
        # No demonstration teaches "stop", so the network is not asked whether to.
        self._stopped = means_stop(instruction)
        self._stages, self._bound = stages, stages.bind(_ANY_GOAL if self._stopped else instruction)
        self._features: list[Array] = []
        self._searched_turns, self._closed_in, self._closing = 0.0, False, False
        self._mirrored = False

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        return self.step_from(self._stages.see(squash(rgb, self._stages.spec.image_size)), context)

    def step_from(self, seen: Any, context: Context | None = None) -> Decision:
        """From what `see` gave, which sessions that are shown the same frame can share."""
        stages, spec = self._stages, self._stages.spec
        if spec.either_way and not self._features:
            self._mirrored = _leans_right(stages.follow(seen, self._bound)[1])
        bound = (*self._bound[:-1], -self._bound[-1]) if self._mirrored else self._bound
        feature, grounding = stages.follow(seen, bound)
        features = [*self._features, feature][-stages.window :]
        verdict = stages.decide(np.stack(features)[history(np.array(len(features) - 1), stages.window)])
        if not (np.isfinite(verdict.chunk).all() and np.isfinite(verdict.arrival)):
            raise DamagedWeights
        self._features = features
        twists, done = twists_of(verdict.chunk, spec.action_space), self._stopped or verdict.arrival > 0.5
        if self._mirrored:
            twists = [Twist(x, 0.0 - y, 0.0 - yaw) for x, y, yaw in twists]
        done, self._closing = done or self._closing, False
        if done and context and (closing := self._closing_in(context.camera_ahead_m)):
            return Decision(closing, spec.control_period_s, chunk=(closing,), grounding=grounding)
        label = confidence = None
        if not isinstance(spec.action_space, ContinuousSpace):
            label, confidence = (
                spec.action_space.classes[verdict.chunk[0].argmax()].label,
                float(verdict.chunk[0].max()),
            )
            if done and twists[0] != STOP:
                label, confidence = "stop", verdict.arrival
        gave_up = not done and self._has_searched_enough(twists[0], grounding)
        return Decision(
            twist=STOP if done or gave_up else twists[0],
            duration=spec.control_period_s,
            done=done,
            gave_up=gave_up,
            label=label,
            confidence=confidence,
            chunk=tuple(STOP if done or gave_up else twist for twist in twists),
            grounding=grounding,
        )

    def _closing_in(self, camera_ahead_m: float) -> Twist | None:
        """It is the camera that has arrived. A body behind it makes up a third of the distance, in one last step."""
        spec, space = self._stages.spec, self._stages.spec.action_space
        if spec.units != "si" or not isinstance(space, ContinuousSpace):
            return None
        if self._stopped or self._closed_in or camera_ahead_m <= 0:
            return None
        self._closed_in = self._closing = True
        return Twist(min(camera_ahead_m / 3 / spec.control_period_s, space.limits[0]))

    def _has_searched_enough(self, twist: Twist, grounding: Array | None) -> bool:
        """A glimpse wins back only its own step, so that false alarms cannot keep it searching for ever."""
        spec = self._stages.spec
        if spec.search_turns is None or grounding is None:
            return False
        in_sight, step = grounding.max() > _SEEN, spec.control_period_s / math.tau
        turns = self._searched_turns + step * abs(twist.angular_z) * (-1 if in_sight else 1)
        self._searched_turns = min(max(turns, 0.0), spec.search_turns)
        return not in_sight and turns >= spec.search_turns


def _leans_right(grounding: Array | None) -> bool:
    """Its strongest cells count for most, however faint they are."""
    return grounding is not None and bool((grounding**3).sum(axis=0) @ np.linspace(-1, 1, grounding.shape[1]) > 0)


def twists_of(chunk: Array, space: ActionSpace) -> list[Twist]:
    """A verdict's chunk, in the units that were taught."""
    if isinstance(space, ContinuousSpace):
        return [space.twist(row) for row in chunk]
    return [Twist(*space.classes[index].twist) for index in chunk.argmax(axis=1)]
