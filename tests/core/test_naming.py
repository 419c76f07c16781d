import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.episode import Traits
from mobile_vla.core.errors import UnreadableInstruction
from mobile_vla.core.naming import named_in
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.language import phrasing


@pytest.mark.parametrize(
    ("sentence", "colour", "kind"),
    [
        ("go to the sofa", None, "sofa"),
        ("Red sofa", "red", "sofa"),
        ("go to the fridge right now", None, "fridge"),
        ("go to the chair right next to the table", None, "chair"),
        ("find the chair closest to the window", None, "chair"),
        ("go to sofa next to the lamp", None, "sofa"),
        ("find the ball for the dog", None, "ball"),
        ("take a look at the sofa", None, "sofa"),
        ("go to the trash can right away", None, "trash can"),
        ("there is a bin in the room, drive to it", None, "bin"),
        ("Could you find the big red coffee machine, please?", "red", "big coffee machine"),
        ("drive past the plant to the door", None, "door"),
        ("stop next to the bin by the door", None, "bin"),
        ("go to the sofa next to the lamp", None, "sofa"),
        ("stop in front of the bowl of fruit", None, "bowl of fruit"),
        ("go to the TV stand", None, "tv stand"),
        ("make your way to the blue thing", "blue", None),
        ("find the orange", None, "orange"),
        ("scamper to fridge", None, "fridge"),
    ],
)
def test_it_finds_the_thing_to_go_to(sentence, colour, kind):
    assert named_in(sentence, COLOURS) == Traits(colour=colour, kind=kind)


@pytest.mark.parametrize(
    "sentence",
    [
        "go forward",
        "hello",
        "slow down",
        "move forward 2 meters",
        "stay clear of the stairs",
        "keep off the rug",
        "you shouldn't go to the stairs",
        "go to the red and blue cat",
        "turn left",
        "go to the thing",
        "don\u2019t go to the sofa",
        "back away from the stairs",
        "go there",
    ],
)
def test_it_refuses_a_sentence_that_names_nowhere_to_go(sentence):
    with pytest.raises(UnreadableInstruction):
        named_in(sentence, COLOURS)


@given(st.from_regex(r"z[a-z]{2,8}( z[a-z]{2,8})?", fullmatch=True), st.sampled_from(list(COLOURS)))
def test_any_word_can_be_a_thing(kind, colour):
    assert named_in(f"please go to the {colour} {kind} and stop", COLOURS) == Traits(colour=colour, kind=kind)


@given(st.text(max_size=40))
def test_any_text_names_something_or_is_refused(text):
    try:
        assert named_in(text, COLOURS) != Traits()
    except UnreadableInstruction as error:
        assert "go" in str(error)


@pytest.mark.parametrize("book", [phrasing.TRAINING, phrasing.EVALUATION])
def test_it_reads_the_simulators_sentences(book):
    rng, named = np.random.default_rng(0), Traits(colour="blue", kind="bench")
    assert {named_in(phrasing.phrase(book, rng, named, None), COLOURS) for _ in range(500)} == {named}
