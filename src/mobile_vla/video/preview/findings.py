"""One decision as plain values, and in words."""

import math
from dataclasses import dataclass

import numpy as np

from mobile_vla.core.map_view import Candidate
from mobile_vla.core.motion import Pose, Units
from mobile_vla.video.preview.deciding import Preview

_PRESENT = 0.5
"""A heatmap's value from which a cell counts as floor, or as the named object."""
_CANDIDATES_SAID = 3


@dataclass(frozen=True)
class Match:
    """The peak of the heatmap of what was named."""

    score: float
    u: float
    v: float
    """Shares of the picture's width and height, from the top left corner."""


@dataclass(frozen=True)
class Sighting:
    """A candidate, seen from the robot."""

    distance_m: float
    bearing_deg: float
    """Left is positive."""
    probability: float
    state: str

    @staticmethod
    def of(candidate: Candidate, pose: Pose) -> "Sighting":
        return Sighting(
            math.hypot(candidate.x - pose.x, candidate.y - pose.y),
            math.degrees(pose.bearing_to(candidate.x, candidate.y)),
            float(candidate.probability),
            candidate.state,
        )

    def __str__(self) -> str:
        side = "left" if self.bearing_deg > 0 else "right"
        direction = f"{abs(self.bearing_deg):.0f}° to the {side}" if round(self.bearing_deg) else "straight ahead"
        return f"{self.distance_m:.1f} m away, {direction} ({self.state}, {self.probability:.0%})"


@dataclass(frozen=True)
class Findings:
    name: str
    time_s: float | None
    fov_deg: float | None
    twist: tuple[float, ...]
    done: bool
    gave_up: bool
    command: str | None
    label: str | None
    confidence: float | None
    floor_share: float | None
    """Of the picture."""
    match: Match | None
    candidates: tuple[Sighting, ...]

    @staticmethod
    def of(preview: Preview) -> "Findings":
        decision, match, candidates = preview.decision, None, []
        if decision.grounding is not None:
            heatmap = np.nan_to_num(decision.grounding)
            row, column = np.mean(np.nonzero(heatmap == heatmap.max()), axis=1) + 0.5
            match = Match(float(heatmap.max()), float(column / heatmap.shape[1]), float(row / heatmap.shape[0]))
        if decision.map:
            candidates = [Sighting.of(each, decision.map.pose) for each in decision.map.candidates]
        return Findings(
            name=preview.shot.name,
            time_s=preview.shot.time_s,
            fov_deg=preview.camera.fov_deg if preview.camera else None,
            twist=tuple(map(float, decision.twist)),
            done=bool(decision.done),
            gave_up=bool(decision.gave_up),
            command=decision.command,
            label=decision.label,
            confidence=None if decision.confidence is None else float(decision.confidence),
            floor_share=None if decision.floor is None else float((decision.floor >= _PRESENT).mean()),
            match=match,
            candidates=tuple(sorted(candidates, key=lambda each: -each.probability)),
        )

    def seen(self) -> str:
        """Empty for a policy that shows nothing of what it sees."""
        sentences = []
        if self.floor_share is not None:
            sentences.append(f"Free floor fills {self.floor_share:.0%} of the picture.")
        if self.match and self.match.score >= _PRESENT:
            where = ("on the left", "in the middle", "on the right")[int(3 * self.match.u)]
            sentences.append(f"It sees what was named {where} (score {self.match.score:.2f}).")
        elif self.match:
            sentences.append(f"Nothing clearly matches what was named (best score {self.match.score:.2f}).")
        sentences += [f"A candidate is {each}." for each in self.candidates[:_CANDIDATES_SAID]]
        return " ".join(sentences)

    def action(self, units: Units) -> str:
        if self.done or self.gave_up:
            what = "stop, and say that it has arrived" if self.done else "give up"
        else:
            what = self.command.rstrip(".") if self.command else _motion(self.twist, units)
        return f"It would {what}{f' ({self.label})' if self.label else ''}."


def _motion(twist: tuple[float, ...], units: Units) -> str:
    speed, rate = (" m/s", " rad/s") if units == "si" else (" on the joystick",) * 2
    axes = (("drive forward", "reverse", speed), ("move left", "move right", speed), ("turn left", "turn right", rate))
    parts = [
        f"{positive if value > 0 else negative} at {abs(value):.2f}{unit}"
        for value, (positive, negative, unit) in zip(twist, axes, strict=True)
        if round(value, 2)
    ]
    return " and ".join(parts) or "stand still"
