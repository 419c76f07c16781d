import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.episode import Traits
from mobile_vla.core.errors import UnreadableInstruction
from mobile_vla.core.naming import named_in
from mobile_vla.sim.appearance import COLOURS


@pytest.mark.parametrize(
    ("sentence", "colour", "kind"),
    [
        ("go to the sofa", None, "sofa"),
        ("Sofa", None, "sofa"),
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
