import json
from pathlib import Path

import pytest

from mobile_vla.core.motion import STOP
from mobile_vla.core.policy import Decision
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.kinds import KINDS
from mobile_vla.sim.suites import Suite
from tests.fakes import ARRIVED, ScriptedPolicy

ABSENT = Suite.named("absent")


def test_the_named_thing_is_missing_and_both_its_look_alikes_are_there():
    for world in (ABSENT.world("evaluation", 0, number) for number in range(30)):
        shared = [world.goal.named.shared_by(thing.traits) for thing in world.room.things]
        assert (True, True) not in shared and (True, False) in shared and (False, True) in shared
        assert world.room.things[world.wrong_goal.target].traits == world.wrong_goal.named
        assert not any(thing.kind in KINDS for thing in world.room.things)


@pytest.mark.parametrize(
    ("decision", "ending", "success"),
    [
        (ARRIVED, "false arrival", False),
        (Decision(STOP, 0.4, gave_up=True), "rightly gave up", True),
        (Decision(STOP, 0.4), "out of time", False),
    ],
)
def test_only_giving_up_is_right(decision, ending, success):
    outcome = roll_out(ScriptedPolicy(lambda *_: decision), ABSENT.world("evaluation", 0, 0), "diff", 2).outcome
    assert (outcome.ending, outcome.success) == (ending, success)


def test_the_expert_gives_up_and_goes_to_a_look_alike_if_told_to(cli):
    said = cli("eval", "expert", "--suite", "absent", "--episodes", 2, "--controls", "--json", "--report", "a.html")
    result = json.loads(said.out)
    assert result["success_rate"] == 1 and result["controls"]["wrong_instruction"]["endings"] == {"false arrival": 2}
    assert "Success is giving up" in Path("a.html").read_text()
