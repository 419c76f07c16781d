import numpy as np
import pytest

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.data.conforming import conform
from mobile_vla.data.formats.base import Stored
from mobile_vla.data.options import ReadOptions
from tests import tiny

SOURCE = tiny.episode("runs/episode_target_left_right_path")


def conformed(bgr=False, **options):
    return conform(Stored(SOURCE, bgr), ReadOptions(**options))


def test_the_user_overrules_the_format():
    assert np.array_equal(conformed(bgr=True, colour_order="rgb").images, SOURCE.images)
    assert np.array_equal(conformed(colour_order="bgr").images, np.array(SOURCE.images)[..., ::-1])
    episode = conformed(units="joystick", yaw_sign=-1, fps=5)
    assert (episode.units, episode.period_s) == ("joystick", 0.2)
    assert np.array_equal(episode.actions, SOURCE.actions * [1, 1, -1])


@pytest.mark.parametrize(("delay", "frames", "actions"), [(1, np.s_[:-1], np.s_[1:]), (-2, np.s_[2:], np.s_[:-2])])
def test_a_delay_shifts_actions_against_frames(delay, frames, actions):
    episode = conformed(action_delay=delay)
    assert np.array_equal(episode.images, SOURCE.images[frames])
    assert np.array_equal(episode.actions, SOURCE.actions[actions])


def test_thinning_keeps_the_final_stop_and_the_motion_between_frames():
    episode = conformed(every=2)
    assert np.array_equal(episode.images, [SOURCE.images[each] for each in (1, 3, 5)])
    assert episode.period_s == 0.8 and not episode.actions[-1].any()
    assert episode.actions.sum(axis=0) * 0.8 == pytest.approx(SOURCE.actions[1:].sum(axis=0) * 0.4)


def test_a_name_that_fits_two_patterns_is_not_guessed_at():
    assert (
        conformed(instruction="else", instruction_for={"episode_*_right_path.h5": "go right"}).instruction == "go right"
    )
    with pytest.raises(DataError, match=r"\*left\* and \*right\*"):
        conformed(instruction_for={"*left*": "go left", "*right*": "go right"})


def test_a_misspelt_option_suggests_the_right_one(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'colour_order'"):
        read_episodes(tmp_path, color_order="bgr")


def test_a_pattern_that_matches_nothing_is_taken_for_a_typo(simulated):
    with pytest.raises(InputError, match=r"\*lfet\* matches no episode"):
        read_episodes(simulated, instruction="right", instruction_for={"*lfet*": "left"})
