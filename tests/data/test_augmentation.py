import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.data.augmentation import Augmentation, augmented, mirrored_words
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.trainer import train
from tests import tiny


@pytest.mark.parametrize(
    ("said", "mirrored"),
    [
        ("Turn left, then RIGHT at the leftmost door", "Turn right, then LEFT at the rightmost door"),
        ("go to the bright leftover right away", "go to the bright leftover right away"),
        ("turn right here, and stop right next to it", "turn left here, and stop right next to it"),
        ("spin clockwise, then anti-clockwise", "spin counterclockwise, then clockwise"),
        ("왼쪽으로 가서 우회전", "오른쪽으로 가서 좌회전"),
    ],
)
def test_words_for_sides_are_swapped_and_no_others(said, mirrored):
    assert mirrored_words(said) == mirrored


def test_mirroring_turns_picture_actions_and_words_together():
    source = tiny.episode(instruction="go left", actions=np.float32([[1, 2, 3]] * 6))
    copy = augmented(source, Augmentation(light=0, colour=0, crop=0, blur=0), 1, np.random.default_rng(0))
    assert np.array_equal(copy.images, np.array(source.images)[:, :, ::-1])
    assert (copy.instruction, copy.actions[0].tolist()) == ("go right", [1, -2, -3])


@given(st.sampled_from([0, 30, 55, 120, 225, 280]), st.floats(0.7, 1), st.floats(0.5, 1), st.integers(0, 999))
def test_a_colour_keeps_its_hue(hue, saturation, value, seed):
    image = np.full((8, 8, 3), 255 * np.array(colorsys.hsv_to_rgb(hue / 360, saturation, value))).astype(np.uint8)
    copy = augmented(tiny.episode(images=[image] * 6), Augmentation(), 2, np.random.default_rng(seed))
    after = 360 * colorsys.rgb_to_hsv(*copy.images[0][4, 4] / 255)[0]
    assert abs((after - hue + 180) % 360 - 180) < 8


def test_only_training_episodes_are_copied_and_the_copies_are_trained_on(towers, fp32, tmp_path):
    episodes, config = (
        [tiny.episode(str(seed), seed=seed) for seed in range(4)],
        tiny.grounded_config(towers, "augmentation.copies=2"),
    )
    corpus = Corpus(episodes, config)
    (held_out,) = (each.record.entry.name for each in corpus.validation)
    assert len(corpus.training) == 9 and not any(
        each.record.entry.name.startswith(held_out) for each in corpus.training
    )
    assert sum(each.record.lessons[0].actions[0, 2] > 0 for each in corpus.training) == 3
    with_copies, without = (
        train(config, episodes, tmp_path / "a", fp32),
        train(tiny.grounded_config(towers), episodes, tmp_path / "b", fp32),
    )
    assert (with_copies / "weights.safetensors").read_bytes() != (without / "weights.safetensors").read_bytes()
