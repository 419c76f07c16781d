import numpy as np
import pytest

from mobile_vla.video.narrator import Narrator

MOVES = ["walk forward", "turn left"]


def narrator_that_writes(*sentences):
    narrator = Narrator.__new__(Narrator)
    narrator._names, narrator._caption = ("a VLM", "a writer"), lambda frame: "a sofa"
    narrator._write = lambda phrases, passed, goal, attempt: sentences[attempt]
    return narrator


@pytest.mark.parametrize(
    ("last_try", "instruction"),
    [("Go left to the sofa.", "Go left to the sofa."), ("Go left.", "Walk forward, turn left, and stop at a sofa.")],
)
def test_a_sentence_with_a_wrong_turn_or_no_goal_is_never_given(last_try, instruction):
    narrator = narrator_that_writes("Turn right at the sofa.", "Turn left, then right.", last_try)
    told = narrator.narrate([np.zeros((8, 8, 3), np.uint8)], MOVES)
    assert told.instruction == instruction and told.source.startswith("model-labelled")
    assert ("template" in told.source) == (instruction != last_try)
