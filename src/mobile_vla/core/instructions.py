"""What every policy asks of a sentence before its network reads it."""

import re
import unicodedata

from mobile_vla.core.errors import InputError
from mobile_vla.core.languages import require_language
from mobile_vla.core.policy import PolicySpec

MAX_INSTRUCTION_LENGTH = 500

_FILLERS = re.compile(
    r"\b(please|now|right|here|there|it|moving|still|robot|immediately|ok(ay)?|hey|no|oh|just|thanks|thank you"
    r"|(can|could|will|would) you|at once|in place|on the spot|where you are|in your tracks"
    r"|(for )?a (second|moment|minute)|지금|당장|[여거]기서?|그 자리에서?|잠깐|로봇아?|제발|이제)\b"
)
_ONLY_WAITING = re.compile(r"((wait|stay( put)?|stand|hold( on)?|enough|(don ?t|do not) (move|go)) ?)+")
_CEASING = re.compile(
    r"(stop|quit|don ?t|do not) (follow|chas|driv|turn|walk|go|mov)(e|ing)?( (?!and\b|then\b|but\b)\w+)*"
)
_STOP_WORD = re.compile(
    r"\b(stop(?! (sign|line))|halt|freeze|pause|abort|cancel|whoa)\b"
    r"|정지|멈[춰추]|그만|기다[려리]|스톱|(움직이|가|오)지 ?마"
)
_GOAL_BEFORE = re.compile(
    r"\b(and|then|towards?|to(?! $)|until|go|drive|move|turn|walk|head|find|approach|reach|follow|pass|enter|leave)\b"
    r"|(에서?|까지|로|서|고|면|앞|옆|근처|후|다음|뒤) "
)
_GOAL_AFTER = re.compile(
    r"\b(at|by|near|next to|beside|in|on|behind|under|inside|outside|between|close to|from|of|past|before (the|a)"
    r"|after|when|once|(and|then)(?! (wait|stay|stand|stop)\b)) \w| 말고 "
)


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


def means_stop(instruction: str) -> bool:
    """Any sentence that says to stop, unless it also says where or after what: "stop at the door" names a goal."""
    words = " ".join(_FILLERS.sub("", " ".join(re.findall(r"\w+", instruction.casefold()))).split())
    if _ONLY_WAITING.fullmatch(words) or _CEASING.fullmatch(words):
        return True
    found = _STOP_WORD.search(words)
    return bool(
        found and not _GOAL_BEFORE.search(words[: found.start()]) and not _GOAL_AFTER.search(words, found.end())
    )
