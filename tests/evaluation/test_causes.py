import math
from dataclasses import replace

import numpy as np
import pytest

from mobile_vla.core.map_view import Candidate, MapView
from mobile_vla.core.motion import STOP, Pose, Twist
from mobile_vla.core.policy import Decision
from mobile_vla.evaluation.causes import true_candidates
from mobile_vla.evaluation.rollout import roll_out
from tests.fakes import ScriptedPolicy
from tests.sim import flat


def believing(*candidates, pose=(0, 0, 0), twist=STOP, **ending):
    view = MapView(np.zeros((2, 2), np.uint8), (0, 0), 0.05, Pose(*pose), (), candidates)
    return Decision(twist, 0.4, map=view, **ending)


def test_a_candidate_keeps_its_place_beside_the_robot_however_far_the_map_has_drifted():
    decision = believing(Candidate(10, 12, 0.5, "possible"), pose=(10, 10, math.pi / 2))
    (moved,) = true_candidates(decision, Pose(1, 1, math.pi))
    assert (moved.x, moved.y) == pytest.approx((-1, 1))


@pytest.mark.parametrize(
    ("start", "decision", "cause"),
    [
        ((5.8, 1, 0), believing(done=True), None),
        ((2, 2, 0), believing(twist=Twist(0.5, 0, 0)), "hit"),
        ((2, 2, 0), believing(), "stuck"),
        ((2, 2, 0), believing(gave_up=True), "not seen"),
        ((2, 1, 0), believing(Candidate(2.5, 0, 0.1, "rejected"), gave_up=True), "misnamed"),
        ((2, 1, 0), believing(Candidate(-1, 0, 0.9, "confirmed"), done=True), "misnamed"),
        ((3.5, 1, 0), believing(Candidate(0.8, 0, 0.9, "confirmed"), done=True), "misplaced"),
    ],
)
def test_each_failure_gets_its_cause(tmp_path, start, decision, cause):
    world = flat.world(flat.write_mjcf(tmp_path), start)
    assert roll_out(ScriptedPolicy(lambda *_: decision), world, "diff", 31).cause == cause


def test_a_long_rollout_keeps_few_maps_and_the_last(tmp_path):
    brief = ScriptedPolicy(lambda *_: replace(believing(), duration=0.1))
    rollout = roll_out(brief, flat.world(flat.write_mjcf(tmp_path), (2, 2, 0)), "diff", 25)
    with_maps = tuple(step for step, decision in enumerate(rollout.decisions) if decision.map)
    assert with_maps == rollout.pictured and 50 <= len(with_maps) <= 101 and with_maps[-1] == 249
