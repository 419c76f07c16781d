import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from mobile_vla.sim.expert import Expert


@pytest.mark.filterwarnings("ignore:.*Box action space")
@pytest.mark.parametrize("name", ["Objects-Omni", "Objects-Diff", "Detour-Omni", "Detour-Diff", "Routes-Diff"])
def test_gymnasium_accepts_it_and_the_expert_earns_the_reward(name):
    env = gymnasium.make(f"mobile_vla.sim.envs:MobileVLA/{name}-v0", render_mode="rgb_array")
    check_env(env.unwrapped)
    observation, _ = env.reset(seed=3)
    session = Expert(env.unwrapped.trial.base).start(observation["instruction"])
    rewards, over = [], False
    while not over:
        decision = session.step(observation["image"])
        observation, reward, terminated, truncated, info = env.step(np.float32([*decision.twist, decision.done]))
        rewards.append(reward)
        over = terminated or truncated
    assert sum(rewards) == rewards[-1] == 1 and terminated and info["is_success"]
