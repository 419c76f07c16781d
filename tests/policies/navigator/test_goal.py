import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.policies.navigator.perception.colours import COLOURS, colour_shares
from mobile_vla.policies.navigator.perception.vocabulary import VOCABULARY, entries_called
from mobile_vla.sim import appearance


def called(name):
    return {VOCABULARY[index].name for index in entries_called(name)}


def test_a_name_means_its_synonyms_its_plural_and_its_narrower_kinds_but_nothing_broader():
    assert called("fridge") == {"refrigerator"}
    assert called("boxes") == {"box"}
    assert called("shelves") == {"shelf", "bookcase"}
    assert called("table") == {"table", "coffee table"}
    assert called("coffee table") == {"coffee table"}
    assert called("pool table") == set()


@given(st.sampled_from(list(appearance.COLOURS)), st.integers(0, 1000), st.floats(0.5, 1.0))
def test_a_bright_colour_has_its_own_name_and_no_other_bright_one_even_in_shade(name, seed, light):
    pixel = 255 * light * np.array([appearance.draw_colour(name, np.random.default_rng(seed))])
    shares = dict(zip(COLOURS, colour_shares(pixel.astype(np.uint8)), strict=True))
    assert {each for each in appearance.COLOURS if shares[each]} == {name}


@pytest.mark.parametrize(
    ("rgb", "name"), [((240, 240, 238), "white"), ((15, 15, 20), "black"), ((110, 70, 40), "brown")]
)
def test_dull_colours(rgb, name):
    assert colour_shares(np.array([rgb], np.uint8))[COLOURS.index(name)] == 1
