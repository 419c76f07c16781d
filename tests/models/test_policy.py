import numpy as np
import pytest
import torch

from mobile_vla import load_policy, read_episodes
from mobile_vla.core.errors import InputError
from mobile_vla.models.checkpoint import load_checkpoint
from mobile_vla.models.policy import TrainedPolicy
from mobile_vla.runtime.stepping import twists_of
from mobile_vla.training.action_samples import ActionSamples
from mobile_vla.training.cache import FeatureCache
from mobile_vla.training.corpus import Corpus, Stretch
from mobile_vla.training.objective import Objective
from mobile_vla.training.sentences import Sentences
from mobile_vla.training.trainer import train
from tests import tiny


def assert_stepping_equals_training(config, compute, folder):
    """Trains a little, then holds the saved policy's sessions against the trainer's own path, cache and all."""
    episodes = [tiny.episode(str(seed), 11, seed) for seed in range(3)]
    policy = load_policy(train(config, episodes, folder / "run", compute), precision="fp32")
    network, record = load_checkpoint(folder / "run", compute).network, Corpus(episodes, config).records[0]
    cache, sentences = FeatureCache(folder / "cache", network), Sentences(network.encoder)
    sentences.add(record.lessons)
    session = policy.start(episodes[0].instruction)
    decisions = [session.step(image) for image in episodes[0].images]
    stepped = [decision.chunk for decision in decisions]
    assert [decision.twist for decision in decisions] == [chunk[0] for chunk in stepped]
    for surveyed in (False, True):
        cache.add(record.entry.digest, episodes[0].images, surveyed)
        samples = ActionSamples([Stretch(record, 0, 11)], cache.store(surveyed), sentences, network, clip_frames=5)
        with torch.no_grad():
            trained, _ = Objective(network, surveyed).predict(
                samples.batch(range(len(samples)), np.random.default_rng(0))
            )
        arrived = (trained.arrival > 0).numpy()
        expected = np.array(
            [twists_of(chunk, policy.spec.action_space) for chunk in network.head.finish(trained.chunks).numpy()]
        )
        expected[arrived] = 0
        assert [decision.done for decision in decisions] == arrived.tolist()
        assert np.ptp(expected, axis=0).max() > 1e-3
        assert np.allclose(stepped, expected, atol=np.ptp(expected, axis=0).max() / 30, rtol=0)


@pytest.mark.parametrize(
    "changes", [(), ("model.window=1", "model.chunk=1"), ("model.window=20", "model.memory.bidirectional=true")]
)
def test_a_session_gives_what_training_gives_on_every_frame(towers, fp32, tmp_path, changes):
    assert_stepping_equals_training(tiny.grounded_config(towers, *tiny.steps(30), *changes), fp32, tmp_path)


@pytest.mark.parametrize("preset", ["smolvlm", "kosmos2-regression"])
def test_so_does_a_vlm(towers, fp32, tmp_path, preset):
    assert_stepping_equals_training(tiny.vlm_config(towers, preset, *tiny.steps(12)), fp32, tmp_path)


@pytest.fixture(scope="module")
def policy(tiny_run) -> TrainedPolicy:
    return load_policy(tiny_run, precision="fp32")


def test_a_run_with_the_name_of_a_shipped_policy_is_the_one_meant(policy, tiny_run, tmp_path, monkeypatch):
    (tmp_path / "smolvlm").symlink_to(tiny_run)
    monkeypatch.chdir(tmp_path)
    assert load_policy("smolvlm").spec == policy.spec


def test_sessions_are_independent_and_survive_a_bad_frame(policy, simulated):
    images = next(read_episodes(simulated)).images[:6]
    alone = policy.start("go left")
    expected = [alone.step(image) for image in images]
    ours, other, decisions = policy.start("go left"), policy.start("something else"), []
    for image in images:
        other.step(255 - image)
        with pytest.raises(InputError):
            ours.step(image / 255)
        decisions.append(ours.step(image))
    assert decisions == expected
    assert policy.start("go left").step(images[-1]) != expected[-1]


@pytest.mark.parametrize("instruction", ["Stop!", "don't move, please", "stand still", "멈춰"])
def test_told_to_stop_it_stops(policy, instruction):
    decision = policy.start(instruction).step(tiny.episode().images[0])
    assert (
        decision.done
        and decision.twist == (0, 0, 0) != policy.start("stop at the door").step(tiny.episode().images[0]).twist
    )


def test_a_frame_older_than_the_window_is_forgotten(policy):
    images = tiny.episode(frames=7).images
    long, short = policy.start("go"), policy.start("go")
    assert [long.step(image) for image in images][-1] == [short.step(image) for image in images[3:]][-1]


def test_a_decision_on_a_frame_of_any_size(policy):
    decision = policy.start("go").step(np.zeros((481, 7, 3), np.uint8))
    assert decision.duration == 0.4 and decision.twist == decision.chunk[0] and decision.twist.linear_y == 0
    assert decision.grounding.shape == (8, 8) and 0 <= decision.grounding.min() <= decision.grounding.max() <= 1


@pytest.mark.parametrize("instruction", ["", " \n", "...", "x" * 501, "go\x00", "go \udcff", None])
def test_what_is_not_an_instruction_is_refused(policy, instruction):
    with pytest.raises(InputError, match="instruction"):
        policy.start(instruction)
