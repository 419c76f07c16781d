"""Other ways to carry out a policy's decisions. Each is a `Policy` around another, and none is on by default."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.images import Image
from mobile_vla.core.motion import Twist
from mobile_vla.core.policy import Context, Decision, Policy, PolicySpec, Session


def snapped(decision: Decision, spec: PolicySpec) -> Decision:
    """Each axis at zero or at its limit, whichever is nearer. A table's actions are on their grid already."""
    space = spec.action_space
    if not isinstance(space, ContinuousSpace):
        return decision

    def snap(twist: Twist) -> Twist:
        return space.twist(space.normalise(np.array(twist)).round().clip(-1, 1))

    return replace(decision, twist=snap(decision.twist), chunk=decision.chunk and tuple(map(snap, decision.chunk)))


class ChunkReuse:
    """Drives a whole chunk before it takes up the next. An arrival is never put off, nor a lone last step."""

    def __init__(self) -> None:
        self._left: tuple[Twist, ...] = ()

    def __call__(self, decision: Decision) -> Decision:
        if decision.done or decision.gave_up or not self._left or len(decision.chunk or ()) == 1:
            self._left = () if decision.done or decision.gave_up else (decision.chunk or ())[1:]
            return decision
        reused = replace(decision, twist=self._left[0], chunk=self._left, label=None, confidence=None)
        self._left = self._left[1:]
        return reused


@dataclass(frozen=True)
class Executed:
    """The policy still sees every frame, so that its history keeps the rate at which it was trained."""

    policy: Policy
    snap: bool = False
    reuse_chunk: bool = False

    @property
    def spec(self) -> PolicySpec:
        return self.policy.spec

    def start(self, instruction: str) -> Session:
        changes: list[Callable[[Decision], Decision]] = [ChunkReuse()] if self.reuse_chunk else []
        if self.snap:
            changes.append(lambda decision: snapped(decision, self.spec))
        return _ChangedSession(self.policy.start(instruction), changes)


@dataclass(frozen=True)
class _ChangedSession:
    session: Session
    changes: list[Callable[[Decision], Decision]]

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        decision = self.session.step(rgb, context)
        for change in self.changes:
            decision = change(decision)
        return decision
