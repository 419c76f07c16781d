"""How well a gait walks on each terrain."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mobile_vla.core.errors import choose
from mobile_vla.core.progress import progress
from mobile_vla.locomotion.gait import Gait
from mobile_vla.locomotion.physics import CONTROL_STEP_S
from mobile_vla.locomotion.rewards import Stride
from mobile_vla.locomotion.terrain import TERRAINS
from mobile_vla.locomotion.walker import Walker
from mobile_vla.locomotion.walking import draw_command

RUN_S = 20.0
_COMMAND_S = 2.0
_SAME_COLLISION_S = 0.2
_EVALUATION_STREAM = 2**40
"""Training seeds its generators with a seed and a step count, and no run gets this far."""


@dataclass(frozen=True)
class TerrainScore:
    terrain: str
    runs: int
    speed_error: float
    """The mean distance from the commanded velocity to the trunk's, over every control step, in m/s."""
    yaw_error: float
    fall_rate: float
    falls: int
    collisions: int
    """Touches by any part but a foot. Those within 0.2 s of the last are the same one."""
    metres: float
    mishaps_per_metre: float
    """Falls and collisions."""
    stumbles_per_metre: float
    """Kicks of a swinging foot against a step."""


@dataclass(frozen=True)
class GaitSummary:
    seeing: bool
    training_steps: int
    seed: int
    terrains: list[TerrainScore]


def walk(
    gait: Gait, terrain: str, runs: int, seed: int, mjcf: Path | None = None, seconds: float = RUN_S
) -> Iterator[tuple[Walker, Stride]]:
    """Robots that differ in floor, payload, motors and delay, each pushed every five seconds, with noisy senses."""
    choose("terrain", terrain, TERRAINS)
    rng = np.random.default_rng([seed, _EVALUATION_STREAM])
    walker = Walker(gait, runs, terrain, rng, mjcf)
    walker.walking.pushed[:] = True
    for step in range(round(seconds / CONTROL_STEP_S)):
        if step % round(_COMMAND_S / CONTROL_STEP_S) == 0:
            commands = np.array([draw_command(rng, forward_and_yaw_only=True) for _ in range(runs)])
        yield walker, walker.step(commands)


def score_terrain(
    gait: Gait, terrain: str, runs: int, seed: int, mjcf: Path | None = None, seconds: float = RUN_S
) -> TerrainScore:
    """A run counts up to its fall."""
    steps = progress(
        walk(gait, terrain, runs, seed, mjcf, seconds), f"Walking: {terrain}", round(seconds / CONTROL_STEP_S)
    )
    rows = [
        (
            each.fell,
            each.speed_error,
            each.yaw_error,
            each.contacts.collided,
            each.stumbled,
            *each.motion.position.T[:2],
        )
        for _, each in steps
    ]
    fell, speed_error, yaw_error, collided, stumbled, x, y = map(np.array, zip(*rows, strict=True))
    upright = ~np.logical_or.accumulate(fell)
    # From one stride to the next, so that swaying on the spot is not counted as walking.
    x, y, walking = (each[:: gait.robot.stride_steps] for each in (x, y, upright))
    metres = float((np.hypot(np.diff(x, axis=0), np.diff(y, axis=0)) * walking[1:]).sum())
    falls, collisions = int((~upright[-1]).sum()), _onsets(collided & upright)
    return TerrainScore(
        terrain=terrain,
        runs=runs,
        speed_error=float(speed_error[upright].mean()),
        yaw_error=float(yaw_error[upright].mean()),
        fall_rate=falls / runs,
        falls=falls,
        collisions=collisions,
        metres=metres,
        mishaps_per_metre=(falls + collisions) / max(metres, 1e-9),
        stumbles_per_metre=_onsets(stumbled & upright) / max(metres, 1e-9),
    )


def evaluate_gait(gait: Gait, terrains: list[str], runs: int, seed: int = 0, mjcf: Path | None = None) -> GaitSummary:
    for terrain in terrains:
        choose("terrain", terrain, TERRAINS)
    scores = [score_terrain(gait, terrain, runs, seed, mjcf) for terrain in terrains]
    return GaitSummary(gait.manifest.seeing, gait.manifest.steps, seed, scores)


def _onsets(touching: np.ndarray) -> int:
    """In (steps, runs): the touches that follow a pause."""
    runs, steps = np.nonzero(touching.T)
    apart = np.diff(steps, prepend=0) * CONTROL_STEP_S > _SAME_COLLISION_S
    return int((apart | (np.diff(runs, prepend=-1) > 0)).sum())
