import json
from pathlib import Path

import numpy as np
import pytest
import torch

from mobile_vla import load_policy, read_episodes
from mobile_vla.control.execution import Executed
from mobile_vla.data.reading import Recordings
from mobile_vla.training.teaching import relabelled
from mobile_vla.training.trainer import train
from tests import tiny


def test_labels_are_the_teachers_answers_under_each_instruction(tiny_run, simulated):
    teacher, episode = load_policy(tiny_run), next(read_episodes(simulated / "detour"))
    for asked in (teacher, Executed(teacher)):
        for lesson in relabelled(episode, asked).lessons:
            session = teacher.start(lesson.instruction)
            assert np.allclose(lesson.actions, [session.step(image).twist for image in episode.images])


def test_a_student_follows_its_teacher_and_not_the_recordings(towers, fp32, tmp_path):
    def constant(twist):
        return [tiny.episode(str(seed), 4, seed, actions=np.float32([twist] * 4)) for seed in range(4)]

    teacher = train(tiny.grounded_config(towers, *tiny.steps(40)), constant((0.2, 0, 0.7)), tmp_path / "teacher", fp32)
    config = tiny.grounded_config(towers, *tiny.steps(40), f"teacher={teacher}")
    student = load_policy(train(config, constant((0.5, 0, -0.7)), tmp_path / "student", fp32))
    assert student.start("go to the red box").step(tiny.episode().images[0]).twist == pytest.approx(
        (0.2, 0, 0.7), abs=0.1
    )


def test_pruning_keeps_the_first_layers_and_is_judged_in_closed_loop(cli, towers, simulated, fp32, monkeypatch):
    monkeypatch.setattr("mobile_vla.sim.trial.Trial.__init__", short_trials())
    config = tiny.vlm_config(towers, "smolvlm", "model.memory.layers=2", f"grounding={json.dumps(tiny.schedule(2))}")
    whole = load_policy(train(config, Recordings([simulated / "objects"]), Path("whole"), fp32)).network
    brief = "--set", f"actions={json.dumps(tiny.schedule(1, 8, 1e-9))}", "--set", "corrections.rounds=0"
    options = "whole", "--data", simulated / "objects", "--episodes", 2, *brief
    assert "prunes nothing" in cli("prune", *options, "--out", "same", "--memory-layers", 2).err
    result = cli("prune", *options, "--out", "less", "--decoder-layers", 1, "--memory-layers", 1)
    less, theirs = load_policy("less").network, whole.trained_weights()
    assert (len(less.encoder.backbone.decoder.layers), less.memory.lstm.num_layers) == (1, 1)
    assert all(torch.allclose(weight, theirs[name], atol=1e-6) for name, weight in less.trained_weights().items())
    assert "Lead over the rival" in result.out


def short_trials():
    from mobile_vla.sim.trial import Trial

    real = Trial.__init__
    return lambda trial, base, time_limit_s: real(trial, base, 2.0)
