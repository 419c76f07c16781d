import math
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.core.command_parser import decide
from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.core.policy import Decision
from mobile_vla.core.robot import Observation, Vitals
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.hardware import Motors
from mobile_vla.sim.suites import Suite
from mobile_vla.sim.world import Room
from tests.fakes import ScriptedPolicy

TOUR = ["forward 75 cm", "turn left 15°", "forward 25 cm", "turn right 45°", "forward 50 cm", "turn left 30°"] * 2


def open_floor(delay_s):
    world = Suite.named("objects").world("evaluation", 0, 0)
    far = tuple(replace(each, footprint=replace(each.footprint, x=-5, y=-5)) for each in world.room.things)
    return replace(world, room=Room(6, 6, far), start=Pose(), motors=Motors(0.85, 0.85, 0.0, delay_s))


class SlowBase(SimulatedBase):
    """Makes 85% of its speed. Its clock runs on while a planner thinks, for exactly as long as that one says."""

    real_time = True

    def __init__(self, delay_s=0.1, odometry=True):
        super().__init__(open_floor(delay_s), "diff")
        self.has_odometry, self.answer_at_s, self.ticks = odometry, -math.inf, []

    def observe(self):
        return Observation(np.zeros((8, 8, 3), np.uint8), self.now())

    def vitals(self):
        return super().vitals() if self.has_odometry else Vitals(0.0)

    def think(self, duration_s):
        self.answer_at_s = self.now() + duration_s
        while self.now() < self.answer_at_s:
            time.sleep(0.0002)

    def wait(self, duration_s):
        while self.now() >= self.answer_at_s and any(each.name == "policy" for each in threading.enumerate()):
            time.sleep(0.0002)
        before = self.pose
        super().wait(duration_s)
        self.ticks.append((duration_s, self.pose == before))

    @property
    def idle_share(self):
        """Of the whole run, with the wait for the first command."""
        return sum(duration_s for duration_s, stood in self.ticks if stood) / sum(each[0] for each in self.ticks)


def planner(answers, think=lambda: None):
    def answer(step, *_):
        think()
        return decide([*answers, "stop"][step])

    return ScriptedPolicy(answer)


def drive(base, answers, thinking_s=0.0, profile="diff"):
    end = ControlLoop(base, planner(answers, lambda: base.think(thinking_s)), PROFILES[profile]).run("go")
    SimulatedBase.wait(base, 1.0)
    return end


@pytest.mark.parametrize("delay_s", [0.0, 0.15])
@pytest.mark.parametrize(
    ("text", "metres", "degrees"),
    [("forward 25 cm", 0.25, 0), ("forward 3 m", 3, 0), ("turn left 15°", 0, 15), ("turn right 270°", 0, 90)],
)
def test_a_slow_base_ends_a_command_within_5_cm_and_3_degrees(text, metres, degrees, delay_s):
    base = SlowBase(delay_s)
    assert drive(base, [text], thinking_s=0.4).ending == "arrived"
    simulated = roll_out(planner([text]), open_floor(delay_s), "diff", 60).poses[-1]
    for pose in (base.pose, simulated):
        assert math.dist(pose[:2], (metres, 0)) < 0.05 and abs(math.degrees(pose.yaw) - degrees) < 3


@pytest.mark.parametrize("profile", ["diff", "burger"])
def test_without_odometry_a_command_runs_by_time(profile):
    drive(base := SlowBase(odometry=False), ["forward 2 m", "turn left 90°"], profile=profile)
    assert base.pose == pytest.approx((0.85 * 2, 0, 0.85 * math.pi / 2), abs=0.04)


@pytest.mark.parametrize("odometry", [True, False])
def test_the_robot_does_not_pause_for_a_planner_that_takes_0_4_s(odometry):
    base = SlowBase(odometry=odometry)
    assert drive(base, TOUR, thinking_s=0.4).ending == "arrived"
    assert base.idle_share < 0.1 and base.pose.x > 2


def test_words_that_cannot_be_read_stop_the_robot_whatever_twist_comes_with_them():
    base, babbler = SlowBase(), ScriptedPolicy(lambda *_: Decision(Twist(0.5), 1.0, command="onwards!"))
    end = ControlLoop(base, babbler, PROFILES["diff"]).run("go")
    assert end.ending == "gave up" and "'onwards!' is not a command" in end.detail and base.pose == Pose()
    rollout = roll_out(babbler, open_floor(0.0), "diff", 60)
    assert (rollout.outcome.ending, rollout.poses[-1]) == ("gave up", Pose())


def test_odometry_that_has_stopped_does_not_keep_the_robot_going():
    base = SlowBase()
    base.vitals = lambda: Vitals(0.0, odometry=Pose())
    assert drive(base, ["forward 5 m"]).ending == "stuck" and base.pose.x < 0.4


@pytest.mark.parametrize("odometry", [True, False])
def test_the_planner_is_told_what_is_left_of_the_command_under_way(odometry):
    base, ends = SlowBase(0.0, odometry), []

    class Watching:
        spec = planner([]).spec

        def start(self, instruction):
            return self

        def step(self, rgb, context):
            ends.extend([base.pose.yaw + context.remaining.yaw] if context.remaining else [])
            base.think(0.4)
            return decide("stop" if ends else "turn left 30°")

    ControlLoop(base, Watching(), PROFILES["diff"]).run("go")
    assert ends == pytest.approx([base.pose.yaw], abs=math.radians(5))


def test_cancelling_cuts_a_command_short():
    base = SlowBase()
    end = ControlLoop(base, planner(["forward 5 m"]), PROFILES["diff"]).run("go", cancelled=lambda: base.pose.x > 1)
    base.wait(1.0)
    assert end.ending == "cancelled" and base.pose.x < 1.1 and base._ground == STOP
