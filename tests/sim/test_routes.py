import math
import re

import numpy as np
import pytest
from scipy.ndimage import label

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.core.motion import Pose
from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.houses import draw_house
from mobile_vla.sim.language import route_phrasing
from mobile_vla.sim.paths import DistanceField
from mobile_vla.sim.routes import _direction
from mobile_vla.sim.staging import stage
from mobile_vla.sim.suites import Suite

SUITE = Suite.named("routes")


@pytest.fixture(scope="module")
def worlds():
    return [SUITE.world("evaluation", 3, episode) for episode in range(30)]


@pytest.mark.parametrize("seed", range(8))
def test_each_doorway_is_the_only_way_between_two_parts_of_the_house(seed):
    house = draw_house(list, np.random.default_rng(seed))
    x, y = np.meshgrid(np.arange(-7, 7, 0.05), np.arange(-5, 5, 0.05))
    free = house.room.clearance(x, y) > 0.3
    assert 3 <= len(house.areas) <= 5 and label(free)[1] == 1
    for doorway in house.doorways:
        assert label(free & (np.hypot(x - doorway.x, y - doorway.y) > 0.45))[1] == 2


def test_routes_are_5_to_15_m_and_the_goal_has_look_alikes_in_other_rooms(worlds):
    for world in worlds:
        assert 5 <= DistanceField(world.room, world.target).distance(*world.start[:2]) <= 15
        alike = [each.footprint for each in world.room.things if each.traits == world.target.traits]
        assert len(alike) >= 3 and sum(world.goal.area.distance(each.x, each.y) <= 0 for each in alike) == 1
        assert world.goal.area != world.wrong_goal.area and world.goal.last_clause in world.goal.instruction


def test_the_first_clause_agrees_with_where_the_expert_leaves_the_room(worlds):
    checked = 0
    for world in worlds:
        first = re.split(r"[;.,]", world.goal.instruction)[0]
        if not (side := re.search(r"\b(left|right)\b", first)):
            continue
        path = np.array(DistanceField(world.room, world.target, comfort_m=0.75).path(*world.start[:2], 1.0))
        # A doorway is where the path meets the line of a wall between two of its pieces.
        in_line = [np.abs(wall.local(*path.T)[0]) < 0.1 for wall in world.room.walls]
        narrow = sum(wall.distance(*path.T) < 0.8 for wall in world.room.walls) >= 2
        x, y = path[np.flatnonzero(np.any(in_line, axis=0) & narrow)[0]]
        assert math.copysign(1, world.start.bearing_to(x, y)) == (1 if side[1] == "left" else -1)
        checked += 1
    assert checked >= 5


@pytest.mark.parametrize(
    ("way_out", "others", "name"),
    [
        (Pose(3, -1.5, -math.pi / 2), [], "right"),
        (Pose(4, 0.5, 0), [Pose(1, 2, math.pi / 2)], "ahead"),
        (Pose(1, 2, math.pi / 2), [Pose(4, 3, 0)], None),
        (Pose(3, 6, 0), [], None),
        (Pose(0, 3, math.pi), [], "left"),
    ],
)
def test_on_entering_a_room_a_doorway_is_named_by_its_wall_unless_another_fits(way_out, others, name):
    assert _direction(Pose(), way_out, others, entering=True) == name


def test_a_sentence_with_landmarks_is_not_staged_as_a_walk_to_one_of_them():
    assert stage("Leave the room, turn left at the plant, and stop by the blue chair.") is None


def test_walls_hide_the_goal_and_are_solid(worlds):
    world = worlds[0]
    wall = world.room.walls[0]
    assert world.room.clearance(wall.x, wall.y) <= 0
    end = roll_out(None, world, "diff", 120).poses[-1]
    assert (Renderer(world).mask(end) == FIRST_THING + world.goal.target).any()
    outside = [each for each in worlds if not (Renderer(each).mask(each.start) == FIRST_THING + each.goal.target).any()]
    assert len(outside) >= 25


def test_no_clause_of_evaluation_is_one_of_training():
    for name, clauses in vars(route_phrasing.EVALUATION).items():
        assert not set(clauses) & set(getattr(route_phrasing.TRAINING, name))


def test_even_the_expert_fails_with_the_last_clause_alone():
    summary = evaluate_suite(None, SUITE, episodes=5, control_episodes=5).summary
    assert summary.success_rate == 1
    assert summary.controls["last_clause"].success_rate == summary.controls["wrong_instruction"].success_rate == 0
