"""ObjectNav in scenes of meshes: the suite `homes`, and the same task in other people's scenes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mobile_vla.core.episode import Traits
from mobile_vla.core.errors import InputError
from mobile_vla.core.motion import Pose
from mobile_vla.core.progress import say
from mobile_vla.sim.hardware import draw_camera, draw_drifting_motors
from mobile_vla.sim.scenes.episodes import SceneEpisode, draw_episode, read_episodes
from mobile_vla.sim.scenes.movers import Mover
from mobile_vla.sim.scenes.names import absent_names, answers_to, sentence_for
from mobile_vla.sim.scenes.room import MeshRoom
from mobile_vla.sim.scenes.sources import Home, SceneFile, Source, loaded
from mobile_vla.sim.suites import Purpose
from mobile_vla.sim.world import Goal, World

HOMES = "homes"
EPISODES_PER_HOME = 4
STORED_LISTS = Path(__file__).parents[4] / "benchmarks" / "episodes"
"""In a checkout. Where they are missing, seed 0 draws the same episodes again."""
_HOMES_PER_SEED = 1000

_read_once = cache(read_episodes)
_say_once = cache(say)


@dataclass(frozen=True)
class SceneSuite:
    """Episodes take the `scenes` in turn. With none, they are in generated homes."""

    scenes: tuple[SceneFile, ...] = ()
    absent: bool = False
    """Whether to ask, from the same starts, for things that are not there."""
    time_limit_s: float = 180.0
    kinds: tuple[str, ...] = ()
    language: str = "en"
    look: str | None = None

    @staticmethod
    def of(paths: Sequence[Path | str], absent: bool = False) -> "SceneSuite":
        """Reads each scene now, so that a fault in the last is not met after hours."""
        scenes = tuple(dict.fromkeys(SceneFile(Path(path).resolve()) for path in paths))
        names = [scene.name for scene in scenes]
        for scene in scenes:
            if names.count(scene.name) > 1:
                raise InputError(
                    f"Two scenes are called {scene.name}. Rename one, so that results can tell them apart."
                )
            loaded(scene)
        return SceneSuite(scenes, absent)

    @property
    def name(self) -> str:
        return ", ".join(scene.name for scene in self.scenes) or HOMES

    def place_of(self, seed: int, episode: int, purpose: Purpose = "evaluation") -> tuple[Source, int]:
        """An episode's scene, and its number among the episodes there."""
        if self.scenes:
            number, scene = divmod(episode, len(self.scenes))
            return self.scenes[scene], number
        home, number = divmod(episode, EPISODES_PER_HOME)
        return Home(seed * _HOMES_PER_SEED + home, "evaluation" if purpose == "evaluation" else "training"), number

    def world(self, purpose: Purpose, seed: int, episode: int) -> World:
        source, number = self.place_of(seed, episode, purpose)
        stored = _stored(source, number) if seed == 0 and purpose == "evaluation" else None
        world = world_of(source, stored or draw_episode(source, seed, number))
        # Episodes in one home are clustered. Given scenes are the whole population, and not a sample of one.
        world = replace(world, number=source.number if isinstance(source, Home) else episode)
        return _asking_in_vain(world, source) if self.absent else world


def world_of(source: Source, episode: SceneEpisode) -> World:
    rng = np.random.default_rng(episode.seed)
    camera, motors = draw_camera(rng), draw_drifting_motors(rng)
    goals = goal_named(source, episode.goal, episode.instruction), _goal(source, episode.wrong_goal, rng)
    return World(0, MeshRoom(source=source), None, camera, motors, Pose(*episode.start), goals, episode.seed)


def with_movers(world: World, *movers: Mover) -> World:
    if not isinstance(world.room, MeshRoom):
        raise InputError("Movers need a scene of meshes. Among simple shapes, the suite follow has a thing that moves.")
    return replace(world, room=replace(world.room, movers=movers).at(0.0))


def goal_named(source: Source, name: str, instruction: str) -> Goal:
    objects = loaded(source).scene.objects
    target = next((index for index, thing in enumerate(objects) if answers_to(thing.name, name)), None)
    return Goal(target, instruction, Traits(kind=name))


def _goal(source: Source, name: str, rng: Generator) -> Goal:
    return goal_named(source, name, sentence_for(name, rng))


def _asking_in_vain(world: World, source: Source) -> World:
    rng = np.random.default_rng([world.noise_seed, 1])
    names = absent_names(thing.name for thing in loaded(source).scene.objects)
    if not names:
        raise InputError(f"The scene {source.name} has something like everything that --absent asks for.")
    return replace(world, goals=(_goal(source, names[rng.integers(len(names))], rng), world.goal))


def _stored(source: Source, number: int) -> SceneEpisode | None:
    path = STORED_LISTS / f"{HOMES if isinstance(source, Home) else source.name}.json"
    if not path.is_file():
        return None
    episodes = [episode for episode in _read_once(path) if episode.scene == source.name]
    if number >= len(episodes):
        return None
    if episodes[number].fits(loaded(source)):
        return episodes[number]
    fault = f"The episodes in {path} were made for another version of the scene {source.name}."
    if isinstance(source, Home):
        raise InputError(f"{fault} Use another --seed, or make them again: python benchmarks/make_episodes.py homes")
    # A user's changed copy of a scene may well keep its name.
    _say_once(f"{fault} New ones are drawn, so the results cannot be compared with published ones.")
    return None
