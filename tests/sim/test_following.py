from dataclasses import replace

import numpy as np
import pytest

from mobile_vla.core.episode import FIRST_THING
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.staging import stage
from mobile_vla.sim.suites import Suite
from mobile_vla.sim.wandering import Wander
from tests.fakes import ARRIVED, ScriptedPolicy, steady
from tests.sim import rooms

FOLLOW = Suite.named("follow")


def straight(start_x, end_x, robot_x):
    """A ball of radius 0.2 m that rolls along the x axis for 35 s."""
    world = rooms.world(rooms.ball(start_x, 0), start=(robot_x, 0, 0))
    return replace(world, wander=Wander(np.linspace(start_x, end_x, 100) + 0j))


def test_the_target_goes_ten_metres_at_its_speed_and_touches_nothing():
    for world in (FOLLOW.world("evaluation", 0, number) for number in range(20)):
        places = world.wander.at(np.arange(0, 35.1, 0.5))
        assert abs(np.diff(places)) == pytest.approx(0.15, abs=0.002) and abs(np.diff(places)).sum() >= 10
        gaps = world.room.clearance(places.real, places.imag, ignoring=world.target)
        assert gaps.min() > world.target.footprint.reach and len(world.room.things) >= 4


@pytest.mark.parametrize(("end_x", "ending"), [(0.45, "kept up"), (0.55, "fell behind")])
@pytest.mark.parametrize("policy", [steady(0, 0, 0), ScriptedPolicy(lambda *_: ARRIVED)])
def test_four_fifths_of_the_whole_time_must_be_within_two_metres(policy, end_x, ending):
    # The ball is out of reach beyond x = 0.2, which it passes after 1.2 of its 1.45 or 1.55 m.
    assert roll_out(policy, straight(-1, end_x, -2), "diff", 35).outcome.ending == ending


def test_being_run_into_is_a_collision():
    assert roll_out(steady(0, 0, 0), straight(-1, -2.5, -2), "diff", 35).outcome.ending == "collision"


def test_the_camera_sees_the_target_move():
    base = SimulatedBase(straight(-1, 2, -2), "diff")
    near = np.count_nonzero(base.mask() == FIRST_THING)
    base.wait(35)
    assert 0 < np.count_nonzero(base.mask() == FIRST_THING) < near / 4


def test_the_expert_keeps_up_and_standing_still_does_not():
    for world in (FOLLOW.world("evaluation", 0, number) for number in range(3)):
        assert roll_out(None, world, "diff", 35).outcome.success
        assert not roll_out(ScriptedPolicy(lambda *_: ARRIVED), world, "diff", 35).outcome.success


def test_only_a_full_name_is_staged_as_wandering_since_the_target_always_has_look_alikes():
    assert stage("follow the red ball").wander is not None
    partly_named = stage("follow the ball")
    assert partly_named.wander is None and partly_named.target.kind == "ball"


def test_some_targets_halt_on_their_way_but_only_in_training():
    def halts(purpose):
        return [abs(np.diff(FOLLOW.world(purpose, 0, number).wander.at([21, 35])))[0] < 1e-9 for number in range(6)]

    assert sum(halts("recording")) == 2 and not any(halts("evaluation"))
