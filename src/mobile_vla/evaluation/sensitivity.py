"""Whether a policy looks and reads: how much its actions change with the picture and with the instruction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.episode import Episode
from mobile_vla.core.images import Image
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Policy
from mobile_vla.evaluation.matching import directions

PROBED_EPISODES = 6
_PROBED_FRAMES = 10


@dataclass(frozen=True)
class Probe:
    images: Sequence[Image]
    instructions: tuple[str, ...]
    """The episode's own, then any others that apply to its pictures."""

    @staticmethod
    def of(episode: Episode, start: int = 0) -> "Probe":
        instructions = tuple(lesson.instruction for lesson in episode.teaching())
        return Probe(episode.images[start : start + _PROBED_FRAMES], instructions)


@dataclass(frozen=True)
class Change:
    mean_change: float
    """The mean length of the difference between the two twists, in the policy's units."""
    direction_changed: float
    """The share of frames at which some axis changes its sign."""

    def __str__(self) -> str:
        size, share = self.mean_change, self.direction_changed
        return f"changes the action by {size:.3f} on average, and its direction in {share:.0%} of frames"


@dataclass(frozen=True)
class Sensitivity:
    frames: int
    blank_image: Change
    other_instruction: Change | None
    """None where the recordings hold only one instruction."""

    def __str__(self) -> str:
        reading = (
            f"Another instruction {self.other_instruction}."
            if self.other_instruction
            else "There is only one instruction, so nothing shows that it reads."
        )
        return f"On {self.frames} frames, a blank image {self.blank_image}. {reading}"


def measure_sensitivity(policy: Policy, probes: Sequence[Probe], instructions: Sequence[str]) -> Sensitivity:
    """`instructions` are those of the whole set, for probes that have no second one of their own."""

    def drive(job: tuple[str, Sequence[Image]]) -> NDArray[np.float64]:
        session = policy.start(job[0])
        return np.array([session.step(image).twist for image in job[1]])

    def actions(jobs: list[tuple[str, Sequence[Image]]]) -> NDArray[np.float64]:
        return np.concatenate(list(parallel_map(drive, jobs)))

    def change(jobs: list[tuple[str, Sequence[Image]]]) -> Change:
        changed, space = actions(jobs), policy.spec.action_space
        turned = (directions(changed, space) != directions(usual, space)).any(axis=1)
        return Change(float(np.linalg.norm(changed - usual, axis=1).mean()), float(turned.mean()))

    usual = actions([(probe.instructions[0], probe.images) for probe in probes])
    others = [
        (
            next((each for each in (*probe.instructions, *instructions) if each != probe.instructions[0]), ""),
            probe.images,
        )
        for probe in probes
    ]
    return Sensitivity(
        frames=len(usual),
        blank_image=change(
            [(each.instructions[0], [np.zeros_like(each.images[0])] * len(each.images)) for each in probes]
        ),
        other_instruction=change(others) if all(instruction for instruction, _ in others) else None,
    )
