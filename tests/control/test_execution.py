from mobile_vla.control.execution import Executed
from mobile_vla.core.motion import Twist
from mobile_vla.core.policy import Decision
from tests.fakes import ARRIVED, ScriptedPolicy, steady


def twists(policy, count):
    session = policy.start("go")
    return [session.step(None).twist for _ in range(count)]


def test_nothing_is_changed_unless_asked_for():
    policy = steady(0.7, -0.5, 0, limits=(1.15, 1.15, 0))
    assert twists(Executed(policy), 2) == [(0.7, -0.5, 0)] * 2
    assert twists(Executed(policy, snap=True), 1) == [(1.15, 0, 0)]


def test_a_chunk_is_driven_to_its_end_unless_the_robot_arrives():
    def plan(step, *_):
        chunk = tuple(Twist(10 * step + ahead) for ahead in range(3))
        return ARRIVED if step == 4 else Decision(chunk[0], 0.4, chunk=chunk)

    assert [twist.linear_x for twist in twists(Executed(ScriptedPolicy(plan), reuse_chunk=True), 6)] == [
        0,
        1,
        2,
        30,
        0,
        50,
    ]
