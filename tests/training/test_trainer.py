import json
from dataclasses import replace

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mobile_vla import load_policy, read_episodes
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.data.reading import Recordings
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.models.checkpoint import find_checkpoint, ranked_checkpoints, read_manifest
from mobile_vla.sim.suites import Suite
from mobile_vla.training import optimisation
from mobile_vla.training.trainer import train
from tests import tiny


def weights(run):
    return {each.name: (each / "weights.safetensors").read_bytes() for each in ranked_checkpoints(run)}


def test_a_run_keeps_its_best_three_checkpoints_its_split_and_its_curves(tiny_run):
    curves = EventAccumulator(str(tiny_run / "curves")).Reload()
    last_phase = sorted(event.value for event in curves.Scalars("actions/validation") if event.step > 16)
    kept = [read_manifest(each).standing.validation_loss for each in ranked_checkpoints(tiny_run)]
    assert kept == pytest.approx(last_phase[:3]) and len(last_phase) == 8
    split = json.loads((tiny_run / "split.json").read_text())
    assert len({span["episode"] for span in split["training"] + split["validation"]}) == 6
    assert not (tiny_run / "cache").exists()


def test_corrective_rounds_are_driven_by_the_policy_in_both_suites(tiny_run):
    episodes = list(read_episodes(tiny_run / "corrections"))
    assert {each.origin.suite for each in episodes} == {"objects", "detour"}
    assert all(each.policy_driven.all() and each.lessons for each in episodes)


def interrupt_after(monkeypatch, steps):
    real, calls = optimisation.Optimisation.run, iter(range(1, 10**6))

    def run(self, first_step):
        for loss in real(self, first_step):
            if next(calls) > steps:
                raise KeyboardInterrupt
            yield loss

    monkeypatch.setattr(optimisation.Optimisation, "run", run)


@pytest.mark.parametrize("steps", [3, 8, 13, 20])
def test_a_resumed_run_equals_an_uninterrupted_one(towers, simulated, fp32, tiny_run, tmp_path, monkeypatch, steps):
    arguments = tiny.grounded_config(towers), Recordings([simulated]), tmp_path, fp32
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, steps)
        train(*arguments)
    with monkeypatch.context() as patch:
        interrupt_after(patch, 24 - steps)
        train(*arguments, resume=True)
    assert weights(tmp_path) == weights(tiny_run)


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("kosmos2-regression", ["accumulate=2"]),
        ("smolvlm", ["model.encoder.projector=full", "stages=[[survey], [language]]"]),
    ],
)
def test_a_resumed_vlm_keeps_its_adapters_and_drives(towers, simulated, fp32, tmp_path, monkeypatch, preset, changes):
    config, data = tiny.vlm_config(towers, preset, *changes), Recordings([simulated / "objects"])
    train(config, data, tmp_path / "whole", fp32)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, 6 if config.stages else 2)
        train(config, data, tmp_path / "resumed", fp32)
    train(config, data, tmp_path / "resumed", fp32, resume=True)
    assert weights(tmp_path / "resumed") == weights(tmp_path / "whole")
    rollout = roll_out(load_policy(tmp_path / "resumed"), Suite.named("objects").world("evaluation", 0, 0), "diff", 1.2)
    assert len(set(rollout.poses)) == 4 and rollout.decisions[0].grounding.ndim == 2


def test_a_run_is_neither_overwritten_nor_resumed_with_other_settings(towers, simulated, fp32, tiny_run):
    with pytest.raises(InputError, match="--resume"):
        train(tiny.grounded_config(towers), Recordings([simulated]), tiny_run, fp32)
    with pytest.raises(InputError, match="other settings"):
        train(tiny.grounded_config(towers, "seed=1"), Recordings([simulated]), tiny_run, fp32, resume=True)
    with pytest.raises(InputError, match="other episodes"):
        train(tiny.grounded_config(towers), Recordings([simulated / "objects"]), tiny_run, fp32, resume=True)


def brightness_episodes(action_of):
    """Light frames ask for one action and dark ones for another, in an order that cannot be counted."""
    rng = np.random.default_rng(0)
    for number in range(12):
        light = rng.random(10) < 0.5
        images = [np.full((8, 8, 3), 200 * each + number, np.uint8) for each in light]
        yield tiny.episode(
            str(number),
            images=images,
            actions=np.float32([action_of[each] for each in light.tolist()]),
            units="joystick",
        )


@pytest.mark.parametrize(
    "head", [("model.head.kind=regression",), ("model.head.kind=classes", "model.head.table=8-class")]
)
def test_recordings_without_masks_are_learned_in_their_own_units_with_no_simulator(towers, fp32, tmp_path, head):
    action_of = {True: (1.15, -1.15, 0), False: (0, 0, 0.25)}
    config = tiny.grounded_config(towers, *tiny.steps(120), *head)
    policy = load_policy(train(config, list(brightness_episodes(action_of)), tmp_path, fp32))
    session = policy.start("go to the red box")
    for light in (True, False, False, True):
        assert session.step(np.full((8, 8, 3), 200 * light + 5, np.uint8)).twist == pytest.approx(
            action_of[light], abs=0.12
        )
    assert policy.spec.units == "joystick" and not (tmp_path / "corrections").exists()


def test_steps_that_a_policy_drove_leave_no_mark(towers, fp32, tmp_path):
    def trained(name, nonsense):
        driven = np.arange(8) % 3 == 1
        episodes = [tiny.episode(str(seed), 8, seed, policy_driven=driven) for seed in range(3)]
        episodes = [replace(each, actions=np.where(driven[:, None], nonsense, each.actions)) for each in episodes]
        return (
            find_checkpoint(train(tiny.grounded_config(towers), episodes, tmp_path / name, fp32))
            / "weights.safetensors"
        ).read_bytes()

    assert trained("a", np.float32(9)) == trained("b", np.float32(-3))


@pytest.mark.parametrize(
    ("odd_one", "cause"),
    [
        ({"units": "joystick"}, "odd is in joystick units"),
        ({"period_s": 0.1}, "odd was recorded at 10 Hz"),
        ({"instruction": ""}, "odd: The instruction is empty"),
    ],
)
def test_episodes_that_do_not_belong_together_are_refused(towers, fp32, tmp_path, odd_one, cause):
    episodes = [tiny.episode("a"), tiny.episode("b", seed=1), tiny.episode("odd", seed=2, **odd_one)]
    with pytest.raises(DataError, match=cause):
        train(tiny.grounded_config(towers), episodes, tmp_path / "run", fp32)
    assert not (tmp_path / "run").exists()
