"""What every policy asks of a sentence before its network reads it."""

import unicodedata

from mobile_vla.core.errors import InputError
from mobile_vla.core.languages import require_language
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.stopping import means_stop

MAX_INSTRUCTION_LENGTH = 500


def clean_instruction(instruction: str) -> str:
    """The instruction in composed Unicode with single spaces, or an error if it cannot be one."""
    if not isinstance(instruction, str):
        raise InputError(f"The instruction must be text, not {type(instruction).__name__}.")
    if len(instruction) > MAX_INSTRUCTION_LENGTH:
        raise InputError(
            f"The instruction has {len(instruction)} characters. Shorten it to {MAX_INSTRUCTION_LENGTH} at most."
        )
    if not any(character.isalnum() for character in instruction):
        raise InputError('The instruction is empty. Give a sentence such as "go to the red box".')
    cleaned = " ".join(unicodedata.normalize("NFC", instruction).split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in cleaned):
        raise InputError(f"The instruction {cleaned!a} holds a control character or is not UTF-8. Type it again.")
    return cleaned


def readable(instruction: str, spec: PolicySpec) -> str:
    """As `clean_instruction`, or an error if it is in a language that the policy never learned. All know "stop"."""
    instruction = clean_instruction(instruction)
    if not means_stop(instruction):
        require_language(instruction, spec.languages)
    return instruction
