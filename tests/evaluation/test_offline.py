import numpy as np
import pytest

from mobile_vla.core.errors import DataError
from mobile_vla.data.conversion import export_episodes
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.reading import Recordings
from mobile_vla.data.splits import Entry, split_episodes
from mobile_vla.evaluation.offline import evaluate_offline
from tests import tiny
from tests.fakes import ScriptedPolicy, steady

SCRIPT = np.float32([[0.5, 0, 0], [0.5, 0, 0], [0, 0, 1], [0.3, 0, 0]])


def test_metrics_and_controls_on_a_case_worked_out_on_paper():
    episodes = [tiny.episode(name, 4, seed, actions=SCRIPT) for seed, name in enumerate("ab")]
    summary = evaluate_offline(steady(0.5, 0, 0), episodes).summary
    assert (summary.frames, summary.perfect_match, summary.directional_agreement) == (8, 0.5, 0.75)
    assert list(summary.rmse.values()) == pytest.approx([(0.29 / 4) ** 0.5, 0, 0.5])
    assert {name: each.perfect_match for name, each in summary.controls.items()} == {
        "commonest_action": 0.5,
        "commonest_at_step": 1,
        "previous_action": 0.25,
        "mean_action": 0,
    }
    assert (summary.confusion.labels, summary.confusion.counts) == (("turn left", "forward"), [[0, 2], [0, 6]])
    assert [each.perfect_match for each in summary.by_frame.values()] == [1, 1, 0, 0]


def test_phases_of_18_frames_are_mobile_vlas():
    summary = evaluate_offline(steady(0.5, 0, 0), [tiny.episode(frames=18)]).summary
    assert [each.frames for each in summary.by_phase.values()] == [5, 9, 4]


def test_frames_that_had_a_part_in_training_are_left_out_and_the_mean_is_trainings():
    actions = np.float32([[0.1, 0, 0]] * 40 + [[0.5, 0, 0]] * 10)
    episode = tiny.episode(frames=50, actions=actions)
    split = split_episodes([Entry.of(episode)], 0.1, 0.2, 0)
    result = evaluate_offline(ScriptedPolicy(lambda step, *_: (step, 0, 0)), [episode], split)
    assert result.traces[0].steps.tolist() == list(range(40, 50))
    assert result.traces[0].predicted[:, 0].tolist() == list(range(10))
    assert result.summary.controls["mean_action"].rmse["linear_x"] == pytest.approx(0.4)


@pytest.mark.parametrize("file_format", ["hdf5", "lerobot"])
def test_an_export_of_the_training_frames_is_still_known_for_them(tmp_path, file_format):
    for seed in range(4):
        write_episode(tiny.episode(seed=seed), tmp_path / "own" / f"{seed}.h5")
    own = Recordings([tmp_path / "own"])
    export_episodes(own, file_format, tmp_path / "copy")
    split = split_episodes([*map(Entry.of, own)], 0.25, 0, 0)
    assert evaluate_offline(steady(0.5, 0, 0), Recordings([tmp_path / "copy"]), split).summary.episodes == 1


def test_other_rates_are_not_compared():
    with pytest.raises(DataError, match=r"10 Hz, not 2\.5 Hz"):
        evaluate_offline(steady(1, 0, 0), [tiny.episode(period_s=0.1)])


def test_other_units_are_not_compared():
    with pytest.raises(DataError, match="cannot be compared"):
        evaluate_offline(steady(1, 0, 0, units="joystick"), [tiny.episode()])
