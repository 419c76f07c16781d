"""A furnished world for a user's sentence. This only sets the scene: the policy reads the sentence itself."""

from dataclasses import replace

from mobile_vla.core.errors import UnreadableInstruction
from mobile_vla.core.naming import named_in
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.scenes.episodes import draw_episode
from mobile_vla.sim.scenes.names import answers_to
from mobile_vla.sim.scenes.sources import Source, loaded
from mobile_vla.sim.scenes.suite import EPISODES_PER_HOME, SceneSuite, goal_named, world_of
from mobile_vla.sim.world import Goal, World

_HOMES_SEARCHED = 25


def goal_in_scene(source: Source, instruction: str) -> Goal | None:
    """Its target is None if the scene lacks the thing. It is None itself if the names cannot tell what is meant."""
    try:
        name = named_in(instruction, COLOURS).kind
    except UnreadableInstruction:
        return None
    if name is None:
        return None
    for form in (name, f"{name}s", f"{name}es", name.removesuffix("s"), name.removesuffix("es")):
        if (goal := goal_named(source, form, instruction)).target is not None:
            return goal
    scene = loaded(source).scene
    # "The big sofa" may or may not be the sofa that is there, and a room is no object.
    names = [thing.name for thing in scene.objects] + [room.name for room in scene.rooms]
    unclear = any(answers_to(each, name.split()[-1]) for each in names)
    return None if unclear else goal_named(source, name, instruction)


def stage_in_scene(suite: SceneSuite, instruction: str | None, seed: int) -> World:
    """A world that starts some way from what is named, in the first of the suite's scenes that has it, if any does."""
    count = len(suite.scenes) or _HOMES_SEARCHED
    sources = [suite.place_of(seed, index * (1 if suite.scenes else EPISODES_PER_HOME))[0] for index in range(count)]
    for source in sources if instruction else ():
        goal = goal_in_scene(source, instruction or "")
        if goal is None:
            break
        name = goal.named.kind or ""
        if goal.target is not None and (suite.scenes or any(answers_to(x, name) for x in loaded(source).goal_names)):
            world = world_of(source, draw_episode(source, seed, 0, name))
            return replace(world, goals=(goal, world.wrong_goal))
    return world_of(sources[0], draw_episode(sources[0], seed, 0))
