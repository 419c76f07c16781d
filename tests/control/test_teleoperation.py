import pytest

from mobile_vla import read_episodes
from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.control.teleoperation import Teleoperation
from tests.fakes import FakeRobot, steady


@pytest.fixture
def robot():
    return FakeRobot()


@pytest.fixture
def hand(robot):
    return Teleoperation(ControlLoop(robot, steady(0, 0, 0), PROFILES["burger"]))


def hold_for(hand, seconds, *stick):
    for _ in range(round(seconds / 0.05)):
        if stick:
            hand.hold(*stick)
        hand.tick(0.05)


def test_a_stick_that_is_no_longer_heard_of_is_let_go(hand, robot):
    hold_for(hand, 1, 1, 0, 0)
    hold_for(hand, 1)
    assert 1 < robot.stopped_at_s() < 1.4 and max(twist.linear_x for _, twist in robot.commands) == pytest.approx(0.22)


def test_a_stick_held_through_a_halt_moves_nothing_until_it_is_let_go(hand, robot):
    robot.frozen_at_s = -1
    hold_for(hand, 0.5, 1, 0, 0)
    robot.frozen_at_s = None
    hold_for(hand, 1, 1, 0, 0)
    assert not any(any(twist) for _, twist in robot.commands)
    hold_for(hand, 0.1, 0, 0, 0)
    hold_for(hand, 0.1, 1, 0, 0)
    assert any(robot.commands[-1][1])


def test_at_rest_it_sends_nothing_that_would_fight_another_controller(hand, robot):
    hold_for(hand, 1, 0, 0, 0)
    assert robot.commands == []


@pytest.mark.parametrize("arrived", [True, False])
def test_a_demonstration_starts_at_the_first_move_and_arrives_only_if_finished(hand, tmp_path, arrived):
    hand.start_recording("go")
    hold_for(hand, 1)
    hold_for(hand, 1.5, 1, 0, 0)
    hold_for(hand, 0.2, 0, 0, 0)
    (tmp_path / "taken").touch()
    with pytest.raises(OSError):
        hand.finish_recording(tmp_path / "taken", arrived)
    (episode,) = read_episodes(hand.finish_recording(tmp_path, arrived))
    assert episode.actions[:3, 0] == pytest.approx([0.22] * 3) and episode.policy_driven is None
    assert episode.teaching()[0].arrived.any() == arrived
    assert episode.timestamps[:4] == pytest.approx([0, 0.4, 0.8, 1.2], abs=0.051)


def test_taps_between_frames_are_recorded_as_the_turn_that_they_made(hand, tmp_path):
    hand.start_recording("go")
    for _ in range(4):
        hold_for(hand, 0.1, 0, 0, 0.25)
        hold_for(hand, 0.55, 0, 0, 0)
    (episode,) = read_episodes(hand.finish_recording(tmp_path, arrived=True))
    assert episode.actions[:, 2].sum() * episode.period_s == pytest.approx(4 * 0.1 * 0.25 * 2.84, rel=0.1)
