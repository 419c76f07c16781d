import math
import re

import numpy as np
import pytest

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.core.errors import InputError
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.staging import stage
from mobile_vla.sim.suites import Suite


def worlds(name, purpose, count):
    return [Suite.named(name).world(purpose, 0, index) for index in range(count)]


@pytest.fixture(scope="module")
def objects():
    return worlds("objects", "evaluation", 300)


def test_objects_has_its_look_alikes_and_its_distance(objects):
    for world in objects:
        target, *others = world.room.things
        assert len(others) >= 3 and target is world.target
        assert any(each.colour == target.colour for each in others) and any(each.kind == target.kind for each in others)
        assert all(each.traits != target.traits for each in others)
        assert target.footprint.distance(*world.start[:2]) >= 2
        assert world.wrong_goal.target != world.goal.target
    assert len({world.target.kind for world in objects}) == 12 and len({world.target.colour for world in objects}) == 6


def test_the_target_starts_out_of_view_in_a_third_of_the_episodes(objects):
    seen = [(Renderer(world).mask(world.start) == FIRST_THING).any() for world in objects[:90]]
    assert not any(seen[::3])
    assert sum(seen) >= 58


def test_cameras_span_their_ranges_and_see_the_floor_from_70_cm(objects):
    cameras = [world.camera for world in objects]
    heights, fovs = [each.height for each in cameras], np.degrees([each.horizontal_fov for each in cameras])
    assert 0.15 <= min(heights) < 0.2 and 0.95 < max(heights) <= 1
    assert 60 <= min(fovs) < 65 and 115 < max(fovs) <= 120
    assert max(each.height / math.tan(each.pitch + each.vertical_fov / 2) for each in cameras) <= 0.7 + 1e-9


def test_a_detour_scene_is_blocked_and_asked_both_ways():
    scenes = worlds("detour", "evaluation", 40)
    for left, right in zip(scenes[::2], scenes[1::2], strict=True):
        assert (left.room, left.start, left.goal.side, right.goal.side) == (right.room, right.start, "left", "right")
        assert left.goal.instruction.replace("left", "right") == right.goal.instruction == left.wrong_goal.instruction
        line = np.linspace(left.start[:2], (left.target.footprint.x, left.target.footprint.y), 200)
        assert left.room.barrier.footprint.distance(*line.T).min() == 0


@pytest.mark.parametrize("suite", ["objects", "detour"])
def test_evaluation_has_worlds_phrasings_textures_and_pairs_that_training_lacks(suite):
    def contents(sample):
        names = "|".join([*KINDS, *COLOURS])
        return (
            {world.start for world in sample},
            {re.sub(names, "", goal.instruction.lower()) for world in sample for goal in world.goals},
            {each.pattern for world in sample for each in (world.look.floor, world.look.walls, world.look.barrier)},
            {thing.traits for world in sample for thing in world.room.things},
        )

    *trained, trained_pairs = contents(worlds(suite, "recording", 200) + worlds(suite, "correction", 200))
    *tested, tested_pairs = contents(worlds(suite, "evaluation", 300))
    assert all(ours.isdisjoint(theirs) for ours, theirs in zip(trained, tested, strict=True))
    assert len(tested_pairs - trained_pairs) == 12


@pytest.mark.parametrize("kind", KINDS)
def test_a_footprint_covers_its_thing(kind):
    from dataclasses import replace

    import mujoco

    from mobile_vla.sim.drawing.scene import build_scene
    from mobile_vla.sim.suites import make_thing
    from tests.sim import rooms

    thing = make_thing("red", kind, np.random.default_rng(1))
    thing = replace(thing, footprint=replace(thing.footprint, yaw=0.7))
    model = build_scene(rooms.world(thing)).model
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    points = np.random.default_rng(0).uniform(-0.6, 0.6, (1500, 2))
    drops = [mujoco.mj_ray(model, data, [*point, 2.0], [0, 0, -1.0], None, 1, -1, None) for point in points]
    covered = points[np.array(drops) < 1.999]
    assert len(covered) > 10 and thing.footprint.distance(*covered.T).max() < 0.02


def test_staging_puts_what_a_sentence_names_in_the_room():
    world = stage("Please find the Purple mug, keeping right")
    assert (world.target.colour, world.target.kind, world.goal.side) == ("purple", "cup", "right")
    assert [thing.kind for thing in stage("go to the ball").room.things].count("ball") == 1
    assert stage("follow the track") is None
    with pytest.raises(InputError, match="no chair"):
        stage("go to the red chair", kinds="box,ball")
