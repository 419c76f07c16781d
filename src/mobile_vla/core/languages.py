"""Which language a sentence is in. A policy does not drive on one that it never learned."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from mobile_vla.core.errors import UnreadableInstruction

_LEAST_ODDS = 0.02
"""Of a known language against the likeliest. A few words say little, so only a clear case is refused."""
_LATIN_WORD = re.compile(r"[A-Za-z\u00c0-\u024f\u1e00-\u1eff']+")
_GIVEAWAYS = {"en": re.compile(r"([a-z']+ )*the( [a-z']+)+"), "ko": re.compile(r"[가-힣\W\d]+")}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _rankings(sentence: str) -> list[dict[str, float]]:
    """Likeliest first. Latin words and others are judged apart, or a foreign name could hide in an English frame."""
    parts = " ".join(_LATIN_WORD.findall(sentence)), _LATIN_WORD.sub("", sentence).strip()
    return [_ranking(part.lower()) for part in parts if any(map(str.isalpha, part))]


def _ranking(words: str) -> dict[str, float]:
    """The identifier takes half a second to load, and 90 MB. Most instructions give their language away without it."""
    plain = [language for language, pattern in _GIVEAWAYS.items() if pattern.fullmatch(words)]
    return {plain[0]: 1.0} if plain else dict(_identifier().rank(words))


def _is_among(ranking: dict[str, float], languages: Iterable[str]) -> bool:
    return any(ranking.get(language, 0.0) >= _LEAST_ODDS * max(ranking.values()) for language in languages)


def languages_of(sentences: Iterable[str]) -> tuple[str, ...]:
    """ISO 639 codes, as few as let every one of the sentences pass. Long ones are surest, and so come first."""
    found: list[str] = []
    for sentence in sorted(set(sentences), key=lambda each: (-len(each), each)):
        for ranking in _rankings(sentence):
            if not _is_among(ranking, found):
                # A word or two of English, such as "go left", may look more like some other language.
                found.append("en" if _is_among(ranking, ["en"]) else next(iter(ranking)))
    return tuple(sorted(found))


def require_language(sentence: str, languages: Sequence[str]) -> None:
    """No `languages` means that they are not known, and then anything passes."""
    for ranking in _rankings(sentence) if languages else ():
        if not _is_among(ranking, languages):
            raise UnreadableInstruction(
                f"This policy cannot read {sentence!r}, whose language seems to be {next(iter(ranking))!r}. "
                f"Say it in a whole sentence of a language that it has learned: {', '.join(languages)}."
            )
