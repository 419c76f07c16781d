import pytest

from mobile_vla.control.profiles import PROFILES
from mobile_vla.core.errors import InputError, UnreadableInstruction
from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.evaluation.reports.suite import write_suite_report
from mobile_vla.sim.suites import Suite
from tests.fakes import ARRIVED, ScriptedPolicy, steady


def test_controls_change_the_picture_or_the_sentence_and_nothing_else():
    shown = []
    spy = ScriptedPolicy(lambda step, rgb, instruction: shown.append((bool(rgb.any()), instruction)) or ARRIVED)
    summary = evaluate_suite(spy, Suite.named("detour"), episodes=1, control_episodes=1).summary
    asked = shown[0][1]
    assert shown == [(True, asked), (False, asked), (True, asked.replace("left", "right"))] and "left" in asked
    assert (summary.success_rate, summary.controls["expert"].success_rate, summary.controls["expert"].lead) == (
        0,
        1,
        -1,
    )


@pytest.mark.parametrize(("suite", "ending"), [("objects", "wrong object"), ("detour", "wrong side")])
def test_even_the_expert_fails_when_told_the_wrong_goal(suite, ending):
    summary = evaluate_suite(None, Suite.named(suite), episodes=10, control_episodes=10).summary
    assert summary.success_rate == 1 and summary.controls["wrong_instruction"].endings == {ending: 10}


def test_collisions_are_counted_and_the_report_groups_them(tmp_path):
    result = evaluate_suite(
        steady(0.5, 0, 0), Suite.named("objects"), episodes=3, rival=ScriptedPolicy(lambda *_: ARRIVED)
    )
    assert (result.summary.collision_rate, result.summary.spl, result.summary.rival.collision_rate) == (1, 0, 0)
    write_suite_report(result, "<script>alert(1)</script>", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Collision: 3" in page and "<script" not in page and 'src="http' not in page
    assert page.count('<img src="data:image/') == 5


def test_joystick_units_never_drive_a_suite():
    with pytest.raises(InputError, match="joystick"):
        evaluate_suite(steady(1, 0, 0, units="joystick"), Suite.named("objects"))


def test_a_profile_drives_through_the_control_loop_more_slowly():
    fast, slow = (
        evaluate_suite(None, Suite.named("objects"), episodes=4, profile=each) for each in (None, PROFILES["burger"])
    )
    assert fast.summary.success_rate == slow.summary.success_rate == 1
    assert all(
        b.outcome.duration_s > 1.3 * a.outcome.duration_s for a, b in zip(fast.rollouts, slow.rollouts, strict=True)
    )


def test_a_sentence_that_the_policy_refuses_is_a_failure_and_the_other_episodes_go_on():
    class Refusing(ScriptedPolicy):
        def start(self, instruction):
            raise UnreadableInstruction("No.")

    result = evaluate_suite(Refusing(None), Suite.named("objects"), episodes=2)
    assert result.summary.endings == {"gave up": 2}
