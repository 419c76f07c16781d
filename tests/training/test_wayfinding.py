import numpy as np
import pytest
import torch

from mobile_vla import load_policy
from mobile_vla.core.command_parser import parse_command
from mobile_vla.core.errors import InputError
from mobile_vla.models.checkpoint import read_weights
from mobile_vla.sim.language.route_phrasing import EVALUATION
from mobile_vla.training import optimisation
from mobile_vla.training.routes.trainer import WayfinderRecipe, train_wayfinder
from mobile_vla.training.routes.wording import BOOKS
from tests import tiny


def recipe(survey, **changes):
    schedule = {"epochs": 1} | tiny.schedule(4, 4)
    return WayfinderRecipe(survey=str(survey), houses=3, reading=schedule, scouting=schedule, **changes)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny_run, fp32):
    return train_wayfinder(recipe(tiny_run), tmp_path_factory.mktemp("wayfinder"), fp32)


def test_it_keeps_the_survey_of_the_policy_that_it_was_given(trained, tiny_run):
    theirs = load_policy(tiny_run, "cpu", "fp32").network.encoder.surveyor.state_dict()
    ours = load_policy(trained, "cpu", "fp32").network.surveyor.state_dict()
    assert theirs and all(torch.equal(ours[name], weight) for name, weight in theirs.items())


def test_an_interrupted_run_resumes_to_the_same_weights(trained, tiny_run, tmp_path, fp32, monkeypatch):
    real = optimisation.Optimisation.run

    def cut_short(self, first):
        for step, loss in enumerate(real(self, first)):
            if step == 2 and self._phase.name == "scouting":
                raise KeyboardInterrupt
            yield loss

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optimisation.Optimisation, "run", cut_short)
        train_wayfinder(recipe(tiny_run), tmp_path, fp32)
    with pytest.raises(InputError, match="other settings"):
        train_wayfinder(recipe(tiny_run, seed=1), tmp_path, fp32, resume=True)
    resumed, whole = read_weights(train_wayfinder(recipe(tiny_run), tmp_path, fp32, resume=True)), read_weights(trained)
    assert all(torch.allclose(resumed[name], weight, atol=1e-5) for name, weight in whole.items())


def test_told_to_stop_it_stops(trained):
    decision = load_policy(trained, "cpu").start("please stop").step(np.zeros((48, 64, 3), np.uint8))
    assert decision.done and parse_command(decision.command).kind == "stop"


@pytest.mark.parametrize(
    ("command", "cause"),
    [(["export"], "speaks in commands"), (["prune", "--memory-layers", 1, "--data", "."], "no encoder or memory")],
)
def test_work_that_does_not_fit_it_is_refused(trained, cli, command, cause):
    result = cli(command[0], trained, *command[1:], "--out", "out")
    assert result.failed and cause in result.err


def test_a_survey_that_is_not_a_grounded_policys_is_refused_before_anything_is_written(trained, cli, tmp_path):
    result = cli("train-routes", "--out", "out", "--set", "survey=smolvlm")
    assert result.failed and "no maps that masks taught" in result.err
    assert not (tmp_path / "out").exists()


def test_the_reader_learns_from_no_wording_that_evaluation_holds_out():
    for book in BOOKS:
        for part, held_out in vars(EVALUATION).items():
            assert not set(getattr(book, part)) & set(held_out)
