from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.control.safety import Limits
from mobile_vla.control.station import Station
from mobile_vla.core.motion import STOP
from tests.fakes import FakeRobot, ScriptedPolicy, until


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
