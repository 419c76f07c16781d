import numpy as np
import pytest

from mobile_vla import read_episodes
from mobile_vla.core.errors import InputError
from mobile_vla.sim import recording
from mobile_vla.sim.suites import Suite
from tests.fakes import steady


def test_the_same_pictures_are_labelled_for_both_sides(simulated):
    episode = next(read_episodes(simulated / "detour"))
    left, right = episode.lessons
    assert np.array_equal(left.actions, episode.actions) and left.arrived.tolist()[-2:] == [False, True]
    assert left.actions[0, 2] > right.actions[0, 2]
    assert left.valid.all() and right.valid[0] and not right.valid[-1]


def test_a_policy_drives_and_the_expert_labels():
    suite = Suite.named("objects")
    episode = recording.record_episode(suite, suite.world("correction", 0, 0), "diff", "x", steady(0.5, 0, 0))
    assert episode.policy_driven.all() and episode.actions[0].tolist() == [0.5, 0, 0]
    assert episode.lessons[0].actions[0].tolist() == [0, 0, 1]


def test_an_interrupted_recording_keeps_what_it_finished_and_continues(tmp_path, monkeypatch, simulated):
    real = recording.record_episode

    def interrupted(suite, world, *rest):
        if world.number == 2:
            raise KeyboardInterrupt
        return real(suite, world, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recording, "record_episode", interrupted)
        recording.record_suite(Suite.named("objects"), 3, tmp_path)
    assert len(list(read_episodes(tmp_path))) == 2
    assert recording.record_suite(Suite.named("objects"), 4, tmp_path) == 2
    for ours, whole in zip(read_episodes(tmp_path), read_episodes(simulated / "objects"), strict=True):
        assert ours.images.jpegs == whole.images.jpegs
    with pytest.raises(InputError, match="other settings"):
        recording.record_suite(Suite.named("objects"), 5, tmp_path, seed=1)
