import math

import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.core.motion import Twist
from mobile_vla.core.policy import Decision
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.hardware import Motors
from mobile_vla.sim.trial import Trial
from tests.fakes import ARRIVED
from tests.sim import rooms


def run(world, *moves, robot="omni", limit_s=60):
    """Each move is (x, y, yaw, seconds). Then it claims to have arrived."""
    trial = Trial(SimulatedBase(world, robot), limit_s)
    for decision in [*(Decision(Twist(*move[:3]), move[3]) for move in moves), ARRIVED]:
        if trial.outcome is None:
            trial.carry_out(decision)
    return trial


@pytest.mark.parametrize(
    ("seconds", "ending"), [(5.5, "stopped short"), (5.7, "arrived"), (7.2, "arrived"), (7.3, "collision")]
)
def test_success_is_stopping_within_a_metre_of_the_footprint_without_touching(seconds, ending):
    assert run(rooms.world(), (0.5, 0, 0, seconds)).outcome.ending == ending


def test_being_there_without_saying_so_is_no_success():
    assert run(rooms.world(), (0.5, 0, 0, 6), (0, 0, 0, 60)).outcome.ending == "out of time"


def test_near_through_a_barrier_is_not_near():
    world = rooms.world(rooms.ball(0.4, 0), start=(-0.4, 0, 0), barrier=rooms.BARRIER)
    assert run(world).outcome.ending == "stopped short"


def test_stopping_at_another_object_is_named():
    assert run(rooms.world(rooms.ball(2, 0), rooms.ball(-2, 0.8, "blue"))).outcome.ending == "wrong object"


@pytest.mark.parametrize(("side", "ending"), [("left", "arrived"), ("right", "wrong side")])
def test_the_wrong_side_fails(side, ending):
    by_the_left = (0, 0.5, 0, 2), (0.5, 0, 0, 7), (0, -0.5, 0, 1)
    assert run(rooms.world(barrier=rooms.BARRIER, side=side), *by_the_left).outcome.ending == ending


def test_spl_is_the_shortest_way_over_the_way_driven():
    outcome = run(rooms.world(), (-0.5, 0, 0, 1), (0.5, 0, 0, 7)).outcome
    assert outcome.spl == pytest.approx(2.8 / 4.0, abs=0.01)


def test_speeds_are_limited_and_commands_are_late():
    base = run(rooms.world(motors=Motors(1, 1, 0, 0.1)), (9, 0, 0, 1), (0, 0, 9, 1)).base
    assert base.pose == pytest.approx((-1.5, 0, 1))
    trial = Trial(SimulatedBase(rooms.world(motors=Motors(1, 1, 0, 0.1)), "diff"), 60)
    trial.carry_out(Decision(Twist(0.5), 0.4))
    assert trial.base.odometry.x == pytest.approx(0.15)


@pytest.mark.parametrize(("twist", "cause"), [((0.5, 0.1, 0), "cannot move sideways"), ((math.nan, 0, 0), "nan")])
def test_what_a_base_cannot_drive_is_an_error(twist, cause):
    with pytest.raises(InputError, match=cause):
        run(rooms.world(), (*twist, 1), robot="diff")
