import numpy as np
import pytest

from mobile_vla.core.episode import Traits
from mobile_vla.sim.language import korean
from mobile_vla.sim.language.phrasing import Phrasebook
from mobile_vla.sim.staging import stage
from mobile_vla.sim.suites import Suite


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("chair", {"의자로 의자를 의자가"}),
        ("ball", {"공으로 공을 공이"}),
        ("table", {"탁자로 탁자를 탁자가", "테이블로 테이블을 테이블이"}),
    ],
)
def test_a_particle_suits_the_end_of_its_noun(kind, expected):
    book, rng = Phrasebook(("{0}(로) {0}(를) {0}(가)",), (), (), (), (), ("{}",)), np.random.default_rng(0)
    assert {korean.phrase(book, rng, Traits(kind=kind), None) for _ in range(20)} == expected


def test_evaluation_has_frames_of_its_own():
    for part in ("going", "statements", "following", "passing"):
        assert set(getattr(korean.TRAINING, part)).isdisjoint(getattr(korean.EVALUATION, part))


def test_both_languages_ask_for_the_same_in_the_same_world():
    for number in range(10):
        english, other = (Suite.named("detour", language=each).world("evaluation", 0, number) for each in ("en", "ko"))
        assert (english.room, english.start, english.camera) == (other.room, other.start, other.camera)
        mentioned = set(korean.english_names(other.goal.instruction).split())
        assert mentioned == {english.goal.side, english.target.colour, english.target.kind}


def test_a_korean_sentence_is_staged():
    assert stage("파란 의자로 가").target.traits == Traits(colour="blue", kind="chair")
