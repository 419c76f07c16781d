import json
import math
from collections import Counter

import numpy as np
import PIL.Image
import pytest
import torch

from mobile_vla import load_policy
from mobile_vla.core.commands import COMMAND_SPACE, Command
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.core.motion import Pose
from mobile_vla.core.policy import Context, PolicySpec
from mobile_vla.data.questions import read_questions
from mobile_vla.data.reading import Recordings
from mobile_vla.models.vlm import planner as planning
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.material import Material
from mobile_vla.training.phases import plan_phases
from mobile_vla.training.presets import load_config
from mobile_vla.training.trainer import train
from tests import tiny

ANSWERS = {
    *(f"forward {cm} cm" for cm in (25, 50, 75)),
    *(f"turn {side} {degrees} degrees" for side in ("left", "right") for degrees in (15, 30, 45)),
    "stop",
}
SPEC = PolicySpec(units="si", control_period_s=0.5, action_space=COMMAND_SPACE, image_size=(32, 32))


def config(towers, *overrides):
    short = "model.encoder.prompt={instruction}H{history}N{current}", "model.window=3", "grounding.max_steps=2"
    return tiny.vlm_config(towers, "navila", *short, *overrides)


def planner(towers, fp32, *overrides):
    torch.manual_seed(0)
    return planning.Planner(config(towers, *overrides).model, fp32)


def frames(count, seed=0):
    return tiny.episode(frames=count, seed=seed).images


def question_file(folder):
    PIL.Image.fromarray(frames(1)[0]).save(folder / "hall.png")
    path = folder / "questions.jsonl"
    path.write_text(json.dumps({"q": "How many doors?", "a": 2, "frames": ["hall.png"]}) + "\r\n", "utf-8-sig")
    return path


def test_whatever_its_weights_it_says_only_valid_commands(towers, fp32):
    network, said = planner(towers, fp32), set()
    for seed in range(25):
        torch.manual_seed(seed)
        network.encoder.backbone.vocabulary.weight.normal_()
        said.add(network.policy(SPEC).start("go").step(frames(1)[0]).command)
    assert len(said) > 4 and said <= ANSWERS


@pytest.mark.parametrize("history_tokens", [1, "null"])
def test_a_session_gives_an_answer_the_probability_that_training_does(towers, fp32, history_tokens):
    network = planner(towers, fp32, f"model.planner.history_tokens={history_tokens}")
    session, images = network.policy(SPEC).start("go to the box"), frames(9)
    decision = [session.step(image) for image in images][-1]
    with torch.no_grad():
        shown = network.encoder.survey(network.see([images[0], images[4], images[8]]))
        said = next(each for each in planning.COMMANDS if str(each) == decision.command)
        # A longer neighbour in the batch pads it.
        both = network(shown.repeat(2, 1, 1, 1), ["go to the box", "a much longer question"], [said, "yes"])
        other = network(shown, ["a much longer question"], ["yes"])
    assert math.exp(-(2 * both - other)) == pytest.approx(decision.confidence, rel=1e-3)


def test_each_frame_is_encoded_once_and_a_long_history_stays_small_and_keeps_the_first(towers, fp32, monkeypatch):
    monkeypatch.setattr(planning, "_MOST_REMEMBERED", 4)
    network, looks = planner(towers, fp32), []
    network.encoder.backbone.tower.encoder.register_forward_hook(lambda *_: looks.append(1))
    session, images = network.policy(SPEC).start("go"), frames(30)
    session.step(images[0])
    first = session._history[0]
    for image in images[1:]:
        session.step(image)
    assert len(looks) == 30
    assert len(session._history) <= 4 and session._history[0] is first


def test_it_learns_to_turn_the_way_that_it_is_told(towers, fp32, tmp_path):
    def turning(number):
        side, sign = [("left", 1), ("right", -1)][number % 2]
        actions = np.float32([[0, 0, sign]] * 40)
        return tiny.episode(str(number), 40, number, actions=actions, instruction=side)

    changes = *tiny.steps(60), "actions.learning_rate=0.01", "stages=[]"
    policy = load_policy(train(config(towers, *changes), list(map(turning, range(8))), tmp_path, fp32), "cpu", "fp32")
    for side in ("left", "right"):
        assert policy.start(side).step(frames(1, 99)[0]).command == f"turn {side} 45 degrees"


def test_the_mix_is_drawn_by_its_weights_and_stops_count_three_times(towers, fp32, simulated, tmp_path):
    weights = "mix={simulated: 4, recorded: 2, describing: 1, scene: 2, questions: 1}", "validation_share=0.01"
    settings = config(towers, *weights)
    ahead = np.float32([[0.5, 0, 0]] * 9 + [[0, 0, 0]])
    walks = [tiny.episode(f"walk{n}", 10, n, actions=ahead, instruction="walk", period_s=0.5) for n in range(4)]
    corpus, network = Corpus([*Recordings([simulated]), *walks], settings), planner(towers, fp32)
    material = Material(corpus, network, tmp_path / "cache", settings, read_questions(question_file(tmp_path), 3))
    phase = next(each for each in plan_phases(settings, corpus, network) if each.name == "actions")
    material.encode(phase)
    samples, rng = material.samples(phase)[0], np.random.default_rng(0)
    drawn = [samples.draw(rng) for _ in range(3000)]
    starts = ("walk", "Describe", "Where is", "How many")
    kinds = Counter(next((start for start in starts if each.question.startswith(start)), "") for each in drawn)
    assert [kinds[each] / 3000 for each in ("", *starts)] == pytest.approx([0.4, 0.2, 0.1, 0.2, 0.1], abs=0.03)
    walked = [each.answer for each in drawn if each.question == "walk"]
    assert walked.count(Command("stop")) / len(walked) == pytest.approx(3 / 12, abs=0.05)
    assert {each.answer for each in drawn if each.question.startswith("How many")} == {"2"}


def test_it_trains_in_stages_with_a_corrective_round_and_drives(towers, fp32, simulated, tmp_path, cli, capsys):
    changes = "corrections.rounds=1", "corrections.time_limit_s=2", "corrections.schedule.max_steps=2"
    settings = config(towers, *changes, f"questions=[{question_file(tmp_path)}]")
    train(settings, Recordings([simulated]), tmp_path / "run", fp32)
    finished = [line.split(":")[0] for line in capsys.readouterr().err.splitlines() if line.startswith("Finished")]
    assert finished == ["Finished grounding", "Finished actions", "Finished correction 1"]
    assert json.loads(cli("eval", "run", "--suite", "objects", "--episodes", 1, "--json").out)["episodes"] == 1


def test_without_masks_the_projector_learns_alone_first(towers, fp32):
    settings = config(towers, "model.encoder.projector=lora")
    corpus = Corpus([tiny.episode(str(number), seed=number) for number in range(4)], settings)
    phases = plan_phases(settings, corpus, planning.Planner(settings.model, fp32))
    assert [set(each.parts) for each in phases] == [{"survey"}, {"survey", "language"}]


def test_a_set_that_would_teach_no_move_is_refused_before_anything_is_written(towers, fp32, simulated, tmp_path):
    still = [tiny.episode(str(seed), seed=seed, actions=np.zeros((6, 3), np.float32)) for seed in range(3)]
    with pytest.raises(DataError, match="as far as 25 cm"):
        train(config(towers), still, tmp_path, fp32)
    with pytest.raises(DataError, match=r"mix\.simulated is zero"):
        train(config(towers, "mix.simulated=0"), Recordings([simulated]), tmp_path, fp32)
    assert not any(tmp_path.iterdir())


def test_joystick_units_and_a_prompt_without_its_frames_are_refused(towers):
    with pytest.raises(DataError, match="joystick units"):
        Corpus([tiny.episode(units="joystick")], config(towers))
    with pytest.raises(InputError, match=r"\{history\}"):
        load_config("navila", ["model.encoder.prompt={instruction}"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no questions"),
        ("q,a", "line 1, is cut short or is not JSON"),
        ("[q,a", "neither a JSON list"),
        ('[{"q": "Why?", "frames": ["hall.png"]}]', "entry 1 must have"),
        ('{"q": "Why?", "a": "So.", "frames": ["../hall.png"]}', "outside"),
    ],
)
def test_a_faulty_question_file_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "q.json").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_questions(tmp_path / "q.json", 8)


@pytest.mark.parametrize(
    ("said", "remaining", "left"),
    [
        (Command("forward", 0.5), Pose(0.1), "forward 40 cm"),
        (Command("turn", math.radians(-30)), Pose(yaw=math.radians(-6)), "turn right 24 degrees"),
        (Command("turn", math.radians(15)), Pose(yaw=math.radians(-6)), "turn left 21 degrees"),
        (Command("turn", math.radians(15)), Pose(yaw=math.radians(15)), "turn left 3 degrees"),
    ],
)
def test_what_remains_of_the_command_under_way_is_not_asked_for_again(towers, fp32, said, remaining, left):
    policy = planner(towers, fp32).policy(SPEC)
    policy.decide = lambda *_: (said, 1.0)
    assert policy.start("go").step(frames(1)[0], Context(remaining=remaining)).command == left
