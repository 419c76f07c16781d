import math
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.episode import Lesson
from mobile_vla.core.motion import Pose, Twist
from mobile_vla.data.labelling import commands_along, dense_path, next_commands
from tests import tiny


def path_of(moves):
    return list(accumulate(moves, lambda pose, move: pose.advanced(Twist(move[0], 0, move[1]), 1.0), initial=Pose()))


def test_equal_steps_merge_up_to_three_at_a_time():
    path = path_of([(0.125, 0)] * 8 + [(0, -math.radians(7.5))] * 4)
    assert [(start, str(command)) for start, command in commands_along(path)] == [
        (0, "forward 75 cm"),
        (6, "forward 25 cm"),
        (8, "turn right 30 degrees"),
        (12, "stop"),
    ]


def test_most_of_a_step_is_finished_before_a_turn():
    path = path_of([(0.24, 0)] + [(0, math.radians(5))] * 6)
    assert [str(command) for _, command in commands_along(path)] == ["forward 25 cm", "turn left 30 degrees", "stop"]


@given(st.lists(st.tuples(st.floats(0, 0.2), st.floats(-0.4, 0.4)), min_size=1, max_size=60))
def test_the_commands_add_up_to_the_path(moves):
    commands = [command for _, command in commands_along(path_of(moves))]
    for axis, (kind, half_step) in enumerate({"forward": 0.125, "turn": math.radians(7.5)}.items()):
        total = sum(command.amount for command in commands if command.kind == kind)
        assert total == pytest.approx(sum(move[axis] for move in moves), abs=half_step + 1e-6)


def test_sparse_waypoints_become_whole_steps():
    commands = [str(command) for _, command in commands_along(dense_path(Pose(), [(1, 0), (1, -0.5)]))]
    assert commands == ["forward 75 cm", "forward 25 cm", *["turn right 45 degrees"] * 2, "forward 50 cm", "stop"]


@given(st.lists(st.tuples(st.floats(-5, 5), st.floats(-5, 5)), min_size=1, max_size=4))
def test_a_dense_path_comes_within_a_step_of_every_waypoint(waypoints):
    path = dense_path(Pose(), waypoints)
    assert all(min(math.dist(point, pose[:2]) for pose in path) < 0.25 for point in waypoints)


def said_at_each_frame(episode):
    return [command and str(command) for command in next_commands(episode)]


def test_each_frame_of_a_demonstration_gets_the_first_command_from_there_and_none_looks_into_a_policys_steps():
    actions = np.float32([[0.5, 0, 0]] * 4 + [[0, 0, -math.pi / 6]] * 2 + [[0, 0, 0]])
    turns = ["turn right 30 degrees", "turn right 15 degrees", "stop"]
    walk = {"frames": 7, "actions": actions, "period_s": 0.5}
    assert said_at_each_frame(tiny.episode(**walk)) == [*(f"forward {cm} cm" for cm in (75, 75, 50, 25)), *turns]
    interrupted = tiny.episode(**walk, policy_driven=np.arange(7) == 2)
    assert said_at_each_frame(interrupted) == ["forward 50 cm", "forward 25 cm", None, "forward 25 cm", *turns]


def test_an_experts_label_becomes_the_command_that_is_most_like_it_whatever_was_driven():
    twists = np.float32([[0.5, 0, 0.1], [0.3, 0, 0], [0.2, 0, -0.8], [0, 0, 1], [0, 0, 0], [0, 0, 0]])
    lesson = Lesson("go", twists, arrived=np.arange(6) == 5, valid=np.ones(6, bool))
    turns = ["turn right 30 degrees", "turn left 45 degrees"]
    assert said_at_each_frame(tiny.episode(lessons=(lesson,))) == [
        "forward 50 cm",
        "forward 25 cm",
        *turns,
        None,
        "stop",
    ]
