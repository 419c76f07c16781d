"""From an instruction to the token ids that a network reads. Checkpoints and their exports share it."""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from mobile_vla.core.errors import InputError
from mobile_vla.core.naming import named_in
from mobile_vla.core.settings import Settings

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SLOT = "{instruction}"


class WordingSpec(Settings):
    template: str = SLOT
    special_tokens: bool = False
    """Whether the tokenizer adds its own marks of a sentence's start and end."""
    most_tokens: PositiveInt
    colours: tuple[str, ...] | None = None
    """If given, only the named kind of thing is read. Its ids follow two numbers: which of these colours is named,
    counted from 1, and whether a kind is."""


class Wording:
    def __init__(self, tokenizer: "Tokenizer", spec: WordingSpec) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer, self.spec = tokenizer, spec

    def ids(self, instruction: str) -> list[int]:
        if (colours := self.spec.colours) is None:
            return self._tokens(instruction)
        named = named_in(instruction, colours)
        return [(None, *colours).index(named.colour), int(bool(named.kind)), *self._tokens(named.kind or "thing")]

    def _tokens(self, instruction: str) -> list[int]:
        text = self.spec.template.replace(SLOT, instruction)
        ids = self.tokenizer.encode(text, add_special_tokens=self.spec.special_tokens).ids
        if len(ids) > self.spec.most_tokens:
            raise InputError(
                f"The instruction {instruction[:40]!r}... passes {self.spec.most_tokens} tokens. Shorten it."
            )
        return ids
