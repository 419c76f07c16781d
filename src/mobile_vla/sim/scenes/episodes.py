"""Episodes in a scene: drawing them by one rule, and storing them as lists."""

import json
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeInt

from mobile_vla.core.errors import InputError
from mobile_vla.core.files import staged
from mobile_vla.core.settings import Settings, read_mapping
from mobile_vla.sim.hardware import BASE_RADIUS
from mobile_vla.sim.scenes.names import absent_names, answers_to, sentence_for
from mobile_vla.sim.scenes.sources import LoadedScene, Source, loaded

SHORTEST_M, LONGEST_M = 1.5, 12.0
"""How far the nearest goal lies beyond the radius of success."""
_START_CLEARANCE_M = 0.42
"""Room for the Go2, so that every robot runs the same episodes."""
_TOLERANCE_M = 0.15


class SceneEpisode(Settings):
    scene: str
    fingerprint: str
    start: tuple[float, float, float]
    goal: str
    instruction: str
    wrong_goal: str
    """For the control with the wrong instruction."""
    shortest_m: float
    seed: NonNegativeInt
    """Of the camera, the motors and the noise."""

    def fits(self, contents: LoadedScene) -> bool:
        x, y, _ = self.start
        if self.fingerprint != contents.fingerprint or contents.occupancy.clearance(x, y) < BASE_RADIUS:
            return False
        return abs(contents.arrival(self.goal).field.distance(x, y) - self.shortest_m) <= _TOLERANCE_M


class _EpisodeList(Settings):
    format_version: Literal[1]
    episodes: tuple[SceneEpisode, ...]


def read_episodes(path: Path) -> tuple[SceneEpisode, ...]:
    return _EpisodeList.parse(read_mapping(path), path).episodes


def write_episodes(episodes: Sequence[SceneEpisode], path: Path) -> None:
    lines = ",\n".join(json.dumps(episode.model_dump()) for episode in episodes)
    with staged(path) as partial:
        partial.write_text(f'{{"format_version": 1, "episodes": [\n{lines}\n]}}\n', encoding="utf-8")


def draw_episode(source: Source, seed: int, number: int, goal: str | None = None) -> SceneEpisode:
    """A goal name uniformly, and then a start uniformly. A `goal` that is given may be nearer or farther than usual."""
    contents = loaded(source)
    rng = np.random.default_rng([zlib.crc32(source.name.encode()), seed, number])
    names = [contents.goal_names[index] for index in rng.permutation(len(contents.goal_names))]
    for name in [goal] if goal else names:
        start = _draw_start(contents, name, rng, SHORTEST_M, LONGEST_M)
        if goal and not start:
            start = _draw_start(contents, name, rng, 0.0, 1e6)
        if start:
            others = [other for other in names if not (answers_to(other, name) or answers_to(name, other))]
            lacking = absent_names(thing.name for thing in contents.scene.objects)
            return SceneEpisode(
                scene=source.name,
                fingerprint=contents.fingerprint,
                start=start,
                goal=name,
                instruction=sentence_for(name, rng),
                wrong_goal=[*others, *lacking, "elephant"][0],
                shortest_m=round(contents.arrival(name).field.distance(*start[:2]), 2),
                seed=int(rng.integers(2**32)),
            )
    if goal:
        raise InputError(
            f"In the scene {source.name}, the robot cannot get within 1 m of the {goal}. Name another thing."
        )
    raise InputError(
        f"The scene {source.name} has no goal. One is a named object at least 0.25 m tall and wide, whose bottom is "
        f"under 1.2 m, with open floor {1 + SHORTEST_M:g} to {1 + LONGEST_M:g} m away from which it can be reached. "
        "Check the file that names its objects, and that the scene is in metres."
    )


def _draw_start(
    contents: LoadedScene, name: str, rng: Generator, shortest_m: float, longest_m: float
) -> tuple[float, float, float] | None:
    arrival, occupancy = contents.arrival(name), contents.occupancy
    (x, y), ways = arrival.grid.centres(), arrival.field.costs
    reachable = occupancy.grid.interpolated(occupancy.reachable.astype(np.float32), x, y) > 0.5
    if not (reachable & np.isfinite(arrival.gaps)).any():
        return None
    roomy = occupancy.clearance(x, y) >= _START_CLEARANCE_M
    cells = np.flatnonzero(reachable & roomy & (ways >= shortest_m) & (ways <= longest_m))
    if not len(cells):
        return None
    cell = rng.choice(cells)
    return round(float(x.flat[cell]), 3), round(float(y.flat[cell]), 3), round(rng.uniform(-math.pi, math.pi), 3)
