import contextlib
import math
import threading

import numpy as np
import pytest

from mobile_vla import load_policy, read_episodes
from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.control.run_log import run_logged
from mobile_vla.control.safety import EmergencyStop, Limits
from mobile_vla.core.motion import STOP, Twist
from mobile_vla.core.policy import Decision
from mobile_vla.core.robot import Scan
from tests.fakes import ARRIVED, FakeRobot, ScriptedPolicy, served, steady, until

FORWARD = (0.2, 0, 0)


@pytest.fixture
def robot():
    return FakeRobot()


def drive(robot, policy, profile="diff", **limits):
    return ControlLoop(robot, policy, PROFILES[profile], Limits(**{"time_s": 5} | limits)).run("go")


def failing_at_step_3(robot, fault):
    """Notes in `robot.fault_at_s` when the fault began."""

    def script(step, *_):
        if step < 3:
            return FORWARD
        robot.fault_at_s = robot.now()
        return fault()

    return ScriptedPolicy(script)


def at_one_second(robot, fault):
    def tick():
        if robot.now() >= 1 and not hasattr(robot, "fault_at_s"):
            robot.fault_at_s = robot.now()
            fault()

    robot.on_tick = tick


def assert_stopped_in_time(robot):
    assert robot.stopped_at_s() - robot.fault_at_s <= 0.5


def test_it_decides_at_the_trained_rate_and_stays_stopped_on_arrival(robot):
    times = []
    policy = ScriptedPolicy(lambda step, *_: times.append(robot.now()) or (ARRIVED if step == 5 else FORWARD))
    assert drive(robot, policy).ending == "arrived"
    warm_up, *steps = times
    assert np.diff(steps) == pytest.approx([0.4] * 5, abs=0.02) and robot.commands[-1][1] == STOP
    assert not any(any(twist) for time_s, twist in robot.commands if time_s < steps[0]) and warm_up <= steps[0]


@pytest.mark.parametrize(
    "fault", [lambda: 1 / 0, lambda: (math.nan, 0, 0), lambda: Decision(Twist(0.2), math.inf), lambda: (0.2, 0.1, 0)]
)
def test_an_exception_or_a_decision_that_cannot_be_driven_stops_it(robot, fault):
    assert drive(robot, failing_at_step_3(robot, fault)).ending == "fault"
    assert_stopped_in_time(robot)


def test_a_hung_policy_is_not_waited_for_and_its_late_reply_is_never_driven(robot):
    release = threading.Event()

    def hang():
        robot.patience.set()
        release.wait()
        return 0.5, 0, 0

    def answer_late():
        if robot.patience.is_set() and robot.now() > robot.fault_at_s + 0.5:
            robot.patience.clear()
            release.set()
            until(lambda: all(thread.name != "policy" for thread in threading.enumerate()))

    robot.on_tick = answer_late
    end = drive(robot, failing_at_step_3(robot, hang))
    assert end.ending == "slow reply" and max(twist.linear_x for _, twist in robot.commands) <= 0.2
    assert_stopped_in_time(robot)


def test_a_slow_policy_that_is_allowed_stands_between_decisions_and_is_told_on(robot):
    ready, asked_at_s = threading.Semaphore(0), []

    def slow(step, *_):
        if step:
            asked_at_s.append(robot.now())
            robot.patience.set()
            ready.acquire()
        return ARRIVED if step == 3 else FORWARD

    def answer_after_a_second():
        if robot.patience.is_set() and robot.now() >= asked_at_s[-1] + 1:
            robot.patience.clear()
            ready.release()

    robot.on_tick, said = answer_after_a_second, []
    loop = ControlLoop(robot, ScriptedPolicy(slow), PROFILES["diff"], Limits(reply_s=2), notify=said.append)
    assert loop.run("go").ending == "arrived" and "cannot be kept" in said[0]
    for asked_s in asked_at_s:
        assert any(any(twist) for time_s, twist in robot.commands if asked_s - 0.3 < time_s <= asked_s)
        assert not any(any(twist) for time_s, twist in robot.commands if asked_s + 0.5 < time_s < asked_s + 1)


def test_a_lost_server_stops_it(robot):
    with contextlib.ExitStack() as stack:
        policy = load_policy(stack.enter_context(served(steady(*FORWARD))))
        at_one_second(robot, stack.close)
        end = drive(robot, policy)
    assert end.ending == "fault" and "does not answer" in end.detail
    assert_stopped_in_time(robot)


def test_a_stale_camera_stops_it(robot):
    at_one_second(robot, lambda: setattr(robot, "frozen_at_s", robot.now() - 0.5))
    assert drive(robot, steady(*FORWARD)).ending == "stale camera"
    assert_stopped_in_time(robot)


@pytest.mark.parametrize(
    ("scan", "ending"),
    [
        (Scan(np.array([[0.3, 0.1]]), 0), "obstacle"),
        (Scan(np.array([[-0.3, 0], [0.1, 0.3], [1, 0]]), 0), "out of time"),
        (Scan(np.zeros((0, 2)), 0.6), "stale scan"),
    ],
)
def test_only_what_is_near_and_in_the_way_stops_it(robot, scan, ending):
    at_one_second(robot, lambda: setattr(robot, "scan", scan))
    assert drive(robot, steady(*FORWARD)).ending == ending
    assert robot.stopped_at_s() == pytest.approx(5 if ending == "out of time" else 1, abs=0.1)


def test_a_policy_that_replans_is_held_back_from_an_obstacle_and_goes_on_when_it_has_gone(robot):
    policy = steady(0.5, 0, 0.2)
    policy.spec = policy.spec.model_copy(update={"replans": True})
    in_the_way, clear = Scan(np.array([[0.21, 0.03]]), 0), Scan(np.array([[3.0, 0.0]]), 0)
    robot.on_tick = lambda: setattr(robot, "scan", in_the_way if 1 <= robot.now() < 3 else clear)
    assert drive(robot, policy).ending == "out of time"
    assert {twist for time_s, twist in robot.commands if 1.06 < time_s < 2.95} == {(0, 0, 0.2)}
    assert max(twist.linear_x for time_s, twist in robot.commands if time_s > 3) == pytest.approx(0.5)


def test_ctrl_c_stops_it_and_the_run_is_still_logged(robot, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    at_one_second(robot, interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_logged(ControlLoop(robot, steady(*FORWARD), PROFILES["diff"]), "go", tmp_path)
    assert_stopped_in_time(robot)
    (episode,) = read_episodes(tmp_path)
    assert len(episode) == 3 and episode.policy_driven.all() and episode.notes["ending"] == "interrupted"


def test_the_emergency_stop_stays_latched_until_it_is_released(robot):
    emergency = EmergencyStop()
    loop = ControlLoop(robot, steady(*FORWARD), PROFILES["diff"], Limits(time_s=2), emergency)
    at_one_second(robot, emergency.engage)
    assert [loop.run("go").ending for _ in range(2)] == ["emergency stop"] * 2
    assert_stopped_in_time(robot)
    emergency.release()
    assert loop.run("go").ending == "out of time" and any(robot.commands[-5][1])


@pytest.mark.parametrize(
    ("instruction", "moves"), [("Stop!", False), ("please stop now", False), ("stop at the door", True)]
)
def test_the_word_stop_never_reaches_the_policy(robot, instruction, moves):
    ControlLoop(robot, steady(*FORWARD), PROFILES["diff"], Limits(time_s=1)).run(instruction)
    assert any(any(twist) for _, twist in robot.commands) == moves


def test_an_absurd_speed_is_not_stretched_into_a_long_blind_drive(robot):
    drive(robot, ScriptedPolicy(lambda step, *_: ARRIVED if step else (50, 0, 0)), time_s=100)
    assert robot.stopped_at_s() < 2.2


def test_the_distance_limit(robot):
    assert drive(robot, steady(*FORWARD), distance_m=0.5).ending == "too far"
    assert robot.stopped_at_s() == pytest.approx(2.5, abs=0.15)


def test_a_slow_base_drives_the_same_arc_for_longer_within_its_acceleration(robot):
    drive(robot, ScriptedPolicy(lambda step, *_: (0.5, 0, 1) if step < 5 else ARRIVED), "burger", time_s=20)
    times, twists = (np.array(column) for column in zip(*robot.commands, strict=True))
    assert twists[:, 0].max() == pytest.approx(0.22) and np.diff(twists[:, 0]).max() <= 2.5 * 0.05 + 1e-9
    assert np.diff(times) @ twists[:-1] == pytest.approx([5 * 0.4 * 0.5, 0, 5 * 0.4 * 1], rel=0.03)
