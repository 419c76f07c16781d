"""Policies whose decisions a test dictates."""

from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.motion import Twist
from mobile_vla.core.policy import Decision, PolicySpec, clean_instruction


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
