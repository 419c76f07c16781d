from contextlib import closing

import pytest

from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.control.safety import Limits
from mobile_vla.control.station import Station
from mobile_vla.control.verdicts import write_verdict
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.core.motion import STOP
from tests.fakes import ARRIVED, FakeRobot, ScriptedPolicy, until


def test_a_new_instruction_and_then_stop_take_effect_in_mid_run(tmp_path):
    robot, policy = FakeRobot(), ScriptedPolicy(lambda _, __, told: (0, 0, 1 if "ball" in told else -1))
    station = Station(ControlLoop(robot, policy, PROFILES["diff"], Limits(time_s=1e9)), tmp_path)
    try:
        station.instruct("follow the ball")
        until(lambda: robot.commands and robot.commands[-1][1].angular_z > 0.9)
        station.instruct("follow the box")
        until(lambda: robot.commands[-1][1].angular_z < -0.9)
        station.instruct("stop")
        until(lambda: station.message == "Stopped.")
        assert robot.commands[-1][1] == STOP and station.instruction is None
    finally:
        station.close()


def test_a_dry_run_gives_neither_a_demonstration_nor_a_trial(tmp_path):
    loop = ControlLoop(FakeRobot(), ScriptedPolicy(lambda *_: ARRIVED), PROFILES["diff"])
    with closing(Station(loop, tmp_path, dry_run=True)) as station:
        with pytest.raises(InputError, match="dry run"):
            station.record("go to the door")
        station.instruct("go to the door")
        until(lambda: "arrived" in station.message)
    with pytest.raises(DataError, match="dry run"):
        write_verdict(next(tmp_path.glob("drive/*.h5")), "arrived")
