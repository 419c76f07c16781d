"""From an instruction to the token ids that a network reads. Checkpoints and their exports share it."""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from mobile_vla.core.errors import InputError
from mobile_vla.core.settings import Settings

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SLOT = "{instruction}"


class WordingSpec(Settings):
    template: str = SLOT
    special_tokens: bool = False
    """Whether the tokenizer adds its own marks of a sentence's start and end."""
    most_tokens: PositiveInt


class Wording:
    def __init__(self, tokenizer: "Tokenizer", spec: WordingSpec) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer, self.spec = tokenizer, spec

    def ids(self, instruction: str) -> list[int]:
        text = self.spec.template.replace(SLOT, instruction)
        ids = self.tokenizer.encode(text, add_special_tokens=self.spec.special_tokens).ids
        if len(ids) > self.spec.most_tokens:
            raise InputError(
                f"The instruction {instruction[:40]!r}... passes {self.spec.most_tokens} tokens. Shorten it."
            )
        return ids
