import math

import numpy as np
import pytest

from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.motion import STOP
from mobile_vla.core.policy import Context, PolicySpec
from mobile_vla.runtime.stepping import StagedSession, Verdict

BLACK, WHITE = (np.full((2, 2, 3), value, np.uint8) for value in (0, 255))


class Spinning:
    """Turns by an eighth of a circle and a little more at each step. A white frame shows its target."""

    window = 1

    def __init__(self, search_turns):
        space = ContinuousSpace(limits=(0.5, 0, 1.01 * math.tau / 8))
        self.spec = PolicySpec(
            units="si", control_period_s=1, action_space=space, image_size=(2, 2), search_turns=search_turns
        )

    def bind(self, instruction):
        return None

    def see(self, frame):
        return frame[..., 0] / 255

    def follow(self, seen, bound):
        return seen[0], seen

    def decide(self, features):
        return Verdict(np.array([[0, 0, 1.0]]), 0.0)


def decisions(search_turns, frames):
    session = StagedSession(Spinning(search_turns), "go to the sofa")
    return [session.step(frame) for frame in frames]


@pytest.mark.parametrize(("frames", "steps"), [([BLACK] * 30, 16), ([BLACK] * 5 + [WHITE] + [BLACK] * 30, 18)])
def test_it_gives_up_and_stands_after_its_turns_and_a_glimpse_only_delays_that(frames, steps):
    made = decisions(2, frames)
    assert [each.gave_up for each in made].index(True) + 1 == steps
    assert made[-1].twist == STOP and set(made[-1].chunk) == {STOP} and not made[-1].done


def test_one_that_searches_either_way_keeps_to_the_side_of_its_first_glimpse():
    stages, glimpse = Spinning(None), np.full((2, 2, 3), [[40], [0]], np.uint8)
    stages.spec, stages.bind = stages.spec.model_copy(update={"either_way": True}), lambda _: (np.ones(1),)
    for first, later, side in ((glimpse, glimpse[:, ::-1], 1), (glimpse[:, ::-1], glimpse, -1)):
        session = StagedSession(stages, "go to the sofa")
        assert all(session.step(frame).twist.angular_z * side > 0 for frame in (first, later, BLACK))


def test_it_never_gives_up_with_the_target_in_sight_or_without_a_limit():
    assert not decisions(2, [BLACK] * 30 + [WHITE])[-1].gave_up
    assert not any(each.gave_up for each in decisions(None, [BLACK] * 40))


@pytest.mark.parametrize(
    ("told", "ahead_m", "metres"), [("go on", 0.3, [0.1, 0]), ("go on", 0, [0, 0]), ("stop", 0.3, [0, 0])]
)
def test_a_body_behind_its_camera_closes_in_once_but_never_when_told_to_stop(told, ahead_m, metres):
    arrived = Spinning(None)
    arrived.decide = lambda features: Verdict(np.zeros((1, 3)), 1.0)
    session = StagedSession(arrived, told)
    made = [session.step(WHITE, Context(camera_ahead_m=ahead_m)) for _ in metres]
    assert [each.twist.linear_x * each.duration for each in made] == pytest.approx(metres)
    assert [each.done for each in made] == [not each for each in metres]
