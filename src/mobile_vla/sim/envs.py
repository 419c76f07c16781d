"""The suites as Gymnasium environments. Importing this module registers `MobileVLA/<Suite>-<Robot>-v0`."""

import string
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from mobile_vla.core.images import Image, squash
from mobile_vla.core.instructions import MAX_INSTRUCTION_LENGTH
from mobile_vla.core.motion import Twist
from mobile_vla.core.policy import Decision
from mobile_vla.sim.base import MOVES_SIDEWAYS, SimulatedBase
from mobile_vla.sim.hardware import CONTROL_PERIOD_S, MAX_SPEED, MAX_YAW_RATE
from mobile_vla.sim.suites import SUITES, Purpose, Suite
from mobile_vla.sim.trial import Trial

_Observation = dict[str, Any]


class NavigationEnv(gymnasium.Env[_Observation, NDArray[np.float32]]):
    """An action is (x, y, yaw, stop), held for one control period; `stop` above 0.5 claims arrival.

    The reward is 1 for a successful arrival. `reset(seed=s)` starts at episode 0 of seed `s`, and each
    further `reset()` moves on to the next. A differential base takes y = 0 only.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 1 / CONTROL_PERIOD_S}  # type: ignore[misc]

    def __init__(
        self,
        suite: str,
        robot: str,
        purpose: Purpose = "recording",
        image_size: tuple[int, int] = (224, 224),
        render_mode: str | None = None,
    ) -> None:
        self._suite, self._robot, self._purpose, self._image_size = (
            Suite.named(suite),
            robot,
            purpose,
            image_size,
        )
        self.render_mode = render_mode
        self._episode = -1
        limits = np.array([MAX_SPEED, MAX_SPEED * MOVES_SIDEWAYS[robot], MAX_YAW_RATE], np.float32)
        self.action_space = spaces.Box(np.array([*-limits, 0], np.float32), np.array([*limits, 1], np.float32))
        reach = np.array([MAX_SPEED * self._suite.time_limit_s] * 2 + [np.pi], np.float32)
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (*image_size, 3), np.uint8),
            instruction=spaces.Text(MAX_INSTRUCTION_LENGTH, charset=string.printable),
            odometry=spaces.Box(-reach, reach),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = self._episode + 1 if seed is None else 0
        world = self._suite.world(self._purpose, self.np_random_seed, self._episode)
        self.trial = Trial(SimulatedBase(world, self._robot), self._suite.time_limit_s)
        """`Expert(env.unwrapped.trial.base)` is the expert for this episode."""
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        if self.trial.outcome:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset().")
        x, y, yaw, stop = map(float, action)
        self.trial.carry_out(Decision(Twist(x, y, yaw), CONTROL_PERIOD_S, done=stop > 0.5))
        outcome = self.trial.outcome
        if outcome is None:
            return self._observe(), 0.0, False, False, {}
        truncated = outcome.ending == "out of time"
        info = {"is_success": outcome.success, "ending": outcome.ending, "spl": outcome.spl}
        return self._observe(), float(outcome.success), not truncated, truncated, info

    def render(self) -> Image:
        return squash(self.trial.base.observe().rgb, self._image_size).copy()

    def _observe(self) -> _Observation:
        base = self.trial.base
        return {
            "image": self.render(),
            "instruction": base.world.goal.instruction,
            "odometry": np.array(base.odometry, np.float32),
        }


for _suite in sorted(SUITES.keys() - {"absent"}):  # No action gives up.
    for _robot in MOVES_SIDEWAYS:
        gymnasium.register(
            f"MobileVLA/{_suite.title()}-{_robot.title()}-v0",
            f"{__name__}:NavigationEnv",
            kwargs={"suite": _suite, "robot": _robot},
        )
