"""The figures of a set of runs, simulated or real."""

from dataclasses import dataclass

from mobile_vla.evaluation.statistics import Interval


@dataclass(frozen=True)
class Score:
    episodes: int
    success_rate: float
    success_interval: Interval
    spl: float | None
    """None for real runs, whose shortest path nobody knows."""
    collision_rate: float
    endings: dict[str, int]
