"""The faults of Mobile VLA's model and training, and the test that fails when each is put back.

| fault | test |
|---|---|
| A gain, or smoothing, after the network | `test_policy.test_a_session_gives...`; for the server, `test_api` |
| Images prepared otherwise for driving than for training | the same |
| No decision until the history is full | the same, which starts at the first frame |
| A window of a fixed length; only the start of an episode trained | the same at windows 1, 4 and 20; and here |
| A loss that is lost; checkpointing that cuts LoRA's gradients | `test_guards` |
| The image written over the prompt | `test_vlm.test_kosmos2_agrees...`, and `test_guards` on the first frame |
| Success by counting steps; always the commonest class; validation episodes trained on; another rate | here |
"""

from dataclasses import replace

import numpy as np
import pytest
import torch

from mobile_vla import load_policy
from mobile_vla.core.errors import DataError
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.runs import stored_split
from mobile_vla.models.config import HeadConfig
from mobile_vla.training.action_space import fit_action_space
from mobile_vla.training.trainer import train
from tests import tiny

FORWARD, LEFT = (1.15, 0, 0), (0, 1.15, 0)


def shaded(name, shades, actions, **changes):
    """Each frame is one shade, a little different from that of every other episode."""
    images = [np.full((8, 8, 3), shade + name, np.uint8) for shade in shades]
    return tiny.episode(str(name), images=images, actions=np.float32(actions), units="joystick", **changes)


def test_the_end_of_a_long_episode_is_learned(towers, fp32, tmp_path):
    episodes = [shaded(number, [20] * 30 + [220] * 6, [FORWARD] * 30 + [LEFT] * 6) for number in range(6)]
    policy = load_policy(train(tiny.grounded_config(towers, *tiny.steps(100)), episodes, tmp_path, fp32))
    session = policy.start("go to the red box")
    twists = [session.step(image).twist for image in episodes[0].images]
    assert twists[10] == pytest.approx(FORWARD, abs=0.2) and twists[-1] == pytest.approx(LEFT, abs=0.2)


def test_steps_cannot_be_counted_beyond_the_window(tiny_run):
    session, frame = load_policy(tiny_run).start("go"), tiny.episode().images[0]
    assert len({session.step(frame).chunk for _ in range(18)}) == 1


@pytest.mark.parametrize(("weights", "label"), [("[1, 1, 1, 1, 1, 1, 1, 1]", "forward"), ("table", "left")])
def test_class_weights_keep_the_commonest_class_from_winning_every_doubt(towers, fp32, tmp_path, weights, label):
    episodes = [shaded(number, [100] * 8, [FORWARD, FORWARD, FORWARD, LEFT] * 2) for number in range(4)]
    head = f"model.head={{kind: classes, table: 8-class, class_weights: {weights}}}"
    config = tiny.grounded_config(towers, *tiny.steps(60), head, "model.chunk=1")
    policy = load_policy(train(config, episodes, tmp_path, fp32))
    assert policy.start("go to the red box").step(episodes[0].images[0]).label == label


def test_validation_episodes_leave_no_mark_on_the_weights(towers, fp32, tmp_path):
    def trained(name, episodes):
        train(tiny.grounded_config(towers, "validation_share=0.3"), episodes, tmp_path / name, fp32)
        return torch.load(tmp_path / name / "resume.pt")["weights"]

    episodes = [tiny.episode(str(seed), 6, seed) for seed in range(6)]
    first = trained("first", episodes)
    held_out = {span.episode for span in stored_split(tmp_path / "first", ReadOptions()).validation}
    spoilt = [replace(each, actions=-each.actions) if each.name in held_out else each for each in episodes]
    second = trained("second", spoilt)
    assert held_out and all(torch.equal(first[name], second[name]) for name in first)


def test_a_policy_drives_at_the_rate_of_its_recordings(towers, fp32, tmp_path):
    episodes = [tiny.episode(str(seed), 4, seed, period_s=1 / 6) for seed in range(3)]
    policy = load_policy(train(tiny.grounded_config(towers), episodes, tmp_path, fp32))
    assert policy.start("go").step(episodes[0].images[0]).duration == pytest.approx(1 / 6)


def test_a_table_that_cannot_steer_refuses_recordings_that_do():
    actions = np.float32([FORWARD] * 9 + [(1.15, 0, 0.25)])
    with pytest.raises(DataError, match="10% of the actions turn while they move"):
        fit_action_space(HeadConfig(kind="classes", table="8-class"), actions)
    assert fit_action_space(HeadConfig(kind="classes", table="steering"), actions).turns_while_moving
