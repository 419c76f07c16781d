import numpy as np
import pytest

from mobile_vla.video.narrator import Narrator, _noun_phrase

MOVES = ["walk forward", "turn left"]


@pytest.mark.parametrize(
    ("answer", "thing"),
    [
        ("The main object in this picture is a red Sofa, near a wall.", "a red sofa"),
        ("There is a door on the left.", "a door"),
        ("Right chair", "chair"),
        ("", "what lies ahead"),
    ],
)
def test_a_caption_keeps_the_thing_and_no_side(answer, thing):
    assert _noun_phrase(answer) == thing


@pytest.mark.parametrize(
    ("answers", "thing"),
    [
        (["a floor lamp"], "a floor lamp"),
        (["a wooden floor", "a table"], "a table"),
        (["a wall"] * 2, "what lies ahead"),
    ],
)
def test_a_floor_or_a_wall_is_no_landmark(answers, thing):
    narrator, given = Narrator.__new__(Narrator), iter(answers)
    narrator._ask = lambda frame, question: next(given)
    assert narrator._caption(None) == thing


def narrator_that_writes(*sentences):
    narrator = Narrator.__new__(Narrator)
    narrator._names, narrator._caption = ("a VLM", "a writer"), lambda frame: "a sofa"
    narrator._write = lambda phrases, passed, goal, attempt: sentences[attempt]
    return narrator


@pytest.mark.parametrize(
    ("last_try", "instruction"),
    [
        ("Bear left to the sofa.", "Bear left to the sofa."),
        ("Turn left.", "Walk forward, turn left, and stop at a sofa."),
    ],
)
def test_a_sentence_with_a_wrong_turn_or_no_goal_is_never_given(last_try, instruction):
    narrator = narrator_that_writes("Turn right at the sofa.", "Turn left, then right.", last_try)
    told = narrator.narrate([np.zeros((8, 8, 3), np.uint8)], MOVES)
    assert told.instruction == instruction and told.source.startswith("model-labelled")
    assert ("template" in told.source) == (instruction != last_try)
