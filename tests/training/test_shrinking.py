import json
from pathlib import Path

import numpy as np
import pytest
import torch

from mobile_vla import load_policy, read_episodes
from mobile_vla.control.execution import Executed
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.reading import Recordings
from mobile_vla.models.checkpoint import load_checkpoint
from mobile_vla.sim.trial import Trial
from mobile_vla.training.teaching import relabelled
from mobile_vla.training.trainer import train
from tests import tiny


def test_labels_are_the_teachers_answers_under_each_instruction(tiny_run, simulated):
    teacher, episode = load_policy(tiny_run), next(read_episodes(simulated / "detour"))
    for asked in (teacher, Executed(teacher)):
        for lesson in relabelled(episode, asked).lessons:
            session = teacher.start(lesson.instruction)
            assert np.allclose(lesson.actions, [session.step(image).twist for image in episode.images])


def test_a_student_follows_its_teacher_and_not_the_recordings(cli, towers, fp32, tmp_path):
    def constant(twist):
        return [tiny.episode(str(seed), 4, seed, actions=np.float32([twist] * 4)) for seed in range(4)]

    teacher = train(tiny.grounded_config(towers, *tiny.steps(40)), constant((0.2, 0, 0.7)), tmp_path / "teacher", fp32)
    Path("student.json").write_text(tiny.grounded_config(towers, *tiny.steps(40)).model_dump_json())
    for episode in constant((0.5, 0, -0.7)):
        write_episode(episode, Path(f"data/{episode.name}.h5"))
    distil = "distil", teacher, "--data", "data", "--out", "student", "--student", "student.json"
    assert "NOT judged" in cli(*distil).out
    assert "other reading options" in cli(*distil, "--resume", "--instruction", "park").err
    student = load_policy("student")
    assert student.start("go to the red box").step(tiny.episode().images[0]).twist == pytest.approx(
        (0.2, 0, 0.7), abs=0.1
    )


def test_pruning_keeps_the_first_layers_and_is_judged_in_closed_loop(cli, towers, simulated, fp32, monkeypatch):
    monkeypatch.setattr("mobile_vla.sim.trial.Trial.__init__", short_trials())
    config = tiny.vlm_config(towers, "smolvlm", "model.memory.layers=2", f"grounding={json.dumps(tiny.schedule(2))}")
    whole = load_checkpoint(train(config, Recordings([simulated / "objects"]), Path("whole"), fp32), fp32).network
    brief = "--set", f"actions={json.dumps(tiny.schedule(1, 8, 1e-9))}", "--set", "corrections.rounds=0"
    options = "whole", "--data", simulated / "objects", "--episodes", 2, *brief
    assert "prunes nothing" in cli("prune", *options, "--out", "same", "--memory-layers", 2).err
    result = cli("prune", *options, "--out", "less", "--decoder-layers", 1, "--memory-layers", 1)
    less, theirs = load_checkpoint(Path("less"), fp32).network, whole.trained_weights()
    assert (len(less.encoder.backbone.decoder.layers), less.memory.lstm.num_layers) == (1, 1)
    assert all(torch.allclose(weight, theirs[name], atol=1e-6) for name, weight in less.trained_weights().items())
    assert "Lead over the rival" in result.out


def test_inheriting_keeps_the_wiring_and_the_frozen_parts(towers, simulated, fp32, tmp_path):
    episodes = [tiny.episode(str(seed), 4, seed) for seed in range(3)]
    parent = load_checkpoint(train(tiny.grounded_config(towers), episodes, tmp_path / "parent", fp32), fp32).network
    changes = f"inherit={{policy: {tmp_path / 'parent'}, frozen: [survey, language]}}", "corrections.rounds=0"
    run = train(tiny.grounded_config(towers, *changes), Recordings([simulated]), tmp_path / "child", fp32)
    child = load_checkpoint(run, fp32).network
    assert child.config == parent.config and child.config.encoder.glance
    assert all(map(torch.equal, child.parts()["survey"], parent.parts()["survey"]))
    assert not all(map(torch.equal, child.parts()["control"], parent.parts()["control"]))


def short_trials():
    real = Trial.__init__
    return lambda trial, base, time_limit_s: real(trial, base, 2.0)
