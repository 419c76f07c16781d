import pytest

from mobile_vla.core.errors import UnreadableInstruction
from mobile_vla.core.languages import languages_of, require_language
from mobile_vla.sim.suites import Suite


@pytest.mark.parametrize(
    "sentence",
    [
        "빨간 상자로 가",
        "go to the 소파",
        "geh zur roten Kiste",
        "va vers la boîte rouge",
        "иди к красной коробке",
        "去红色的盒子",
    ],
)
def test_english_alone_does_not_cover_another_language(sentence):
    with pytest.raises(UnreadableInstruction, match="learned: en"):
        require_language(sentence, ["en"])


@pytest.mark.parametrize("language", ["en", "ko"])
def test_a_suites_sentences_are_in_its_language_and_no_other(language):
    suites = [Suite.named(name, language=language) for name in ("objects", "detour")]
    worlds = [suite.world("evaluation", 0, number) for suite in suites for number in range(60)]
    assert languages_of(goal.instruction for world in worlds for goal in world.goals) == (language,)


def test_what_a_policy_learned_from_is_never_refused():
    sentences = ["tv", "piano", "go left", "빨간 box로 가", "lane keeping", "fahre geradeaus"]
    languages = languages_of(sentences)
    for sentence in sentences:
        require_language(sentence, languages)
    assert {"ko", "de"} <= set(languages) and "zh" not in languages


@pytest.mark.parametrize("only", ["go left", "drive", "go", "tv"])
def test_a_word_or_two_of_english_is_taken_for_english(only):
    assert languages_of([only]) == ("en",)
