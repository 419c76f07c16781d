"""Policies and robots that a test dictates, and a server around them."""

import contextlib
import threading
import time

import numpy as np

from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.motion import Pose, Twist
from mobile_vla.core.policy import Decision, PolicySpec
from mobile_vla.core.robot import Observation, Vitals


class ScriptedPolicy:
    """`script(step, rgb, instruction)` gives a Decision, or the three numbers of a twist."""

    def __init__(self, script, units="si", period_s=0.4, limits=(0.5, 0.0, 1.0)):
        self.script = script
        space = ContinuousSpace(limits=limits)
        self.spec = PolicySpec(units=units, control_period_s=period_s, action_space=space, image_size=(8, 8))

    def start(self, instruction):
        return _Session(self, clean_instruction(instruction))


class _Session:
    def __init__(self, policy, instruction):
        self.policy, self.instruction, self.steps = policy, instruction, 0

    def step(self, rgb, context=None):
        answer = self.policy.script(self.steps, rgb, self.instruction)
        self.steps += 1
        return answer if isinstance(answer, Decision) else Decision(Twist(*answer), self.policy.spec.control_period_s)


def steady(*twist, **options):
    return ScriptedPolicy(lambda *_: twist, **options)


ARRIVED = Decision(Twist(), 0.4, done=True)


class FakeRobot:
    """Counts as real time, but its clock is the sum of its waits, so that a busy machine cannot change a result."""

    real_time = True

    def __init__(self):
        self.clock_s, self.commands, self.scan, self.frozen_at_s = 0.0, [], None, None
        self.on_tick = lambda: None
        self.patience = threading.Event()
        """Set by a policy that means to hang. Until then the clock waits for any policy that is thinking."""

    def observe(self):
        return Observation(np.zeros((8, 8, 3), np.uint8), self.clock_s, Pose(self.clock_s, 0, 0))

    def vitals(self):
        return Vitals(0.0 if self.frozen_at_s is None else self.clock_s - self.frozen_at_s, self.scan)

    def move(self, twist):
        self.commands.append((self.clock_s, twist))

    def now(self):
        return self.clock_s

    def wait(self, duration_s):
        while not self.patience.is_set() and any(each.name == "policy" for each in threading.enumerate()):
            time.sleep(0.001)
        self.clock_s += duration_s
        self.on_tick()

    def close(self):
        pass

    def stopped_at_s(self):
        """When the zero was sent that no motion followed."""
        last_motion = max(index for index, (_, twist) in enumerate(self.commands) if any(twist))
        return self.commands[last_motion + 1][0]


def until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.01)


@contextlib.contextmanager
def served(policy, **options):
    """The URL of a real server on loopback."""
    from mobile_vla.serving.app import create_app, listen, server_for

    server = server_for(create_app(policy, "test", **options))
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started)
            yield url
        finally:
            server.should_exit = True
            thread.join()
