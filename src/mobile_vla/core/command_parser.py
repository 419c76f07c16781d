"""From words to a command. Every word must be understood, since a guess would move a robot."""

import math
import re
from dataclasses import replace

from mobile_vla.core.commands import Command
from mobile_vla.core.errors import InputError
from mobile_vla.core.motion import STOP
from mobile_vla.core.policy import Decision

MAX_LENGTH, MAX_METRES, MAX_RADIANS = 200, 10.0, math.tau


class UnreadableCommand(InputError):
    def __init__(self, text: str, why: str) -> None:
        super().__init__(f'{text[:80]!r} is not a command: {why}. One reads like "forward 75 cm" or "turn left 30°".')


def _table(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split()}


def _spelled_numbers() -> dict[str, float]:
    small = (
        "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
        "eighteen nineteen"
    )
    numbers: dict[str, float] = {word: value for value, word in enumerate(small.split(), 1)}
    digits = list(numbers)[:9]
    for tens, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2):
        numbers |= {f"{word} {digit}".strip(): 10 * tens + value for value, digit in enumerate(["", *digits])}
    for word, hundreds in (("a", 1), *((digit, numbers[digit]) for digit in digits)):
        for rest, value in [("", 0), *list(numbers.items())[:99]]:
            for joined in (rest, rest and f"and {rest}"):
                numbers[f"{word} hundred {joined}".strip()] = 100 * hundreds + value
    numbers |= {f"{digit} and a half": numbers[digit] + 0.5 for digit in digits}
    fractions = {"a": 1, "an": 1, "half a": 0.5, "a half": 0.5, "a quarter": 0.25, "a quarter of a": 0.25}
    return numbers | fractions | {"a full": 1}


_NUMBERS = _spelled_numbers()
_METRES = _table(
    {
        "mm millimeter millimeters millimetre millimetres": 0.001,
        "cm centimeter centimeters centimetre centimetres": 0.01,
        "m meter meters metre metres": 1.0,
        "in inch inches": 0.0254,
        "ft foot feet": 0.3048,
        "yd yard yards": 0.9144,
    }
)
_RADIANS = _table({"° deg degs degree degrees": math.pi / 180, "rad rads radian radians": 1.0, "turn": math.tau})
_SIDES = _table({"left leftward leftwards counterclockwise anticlockwise ccw": 1, "right rightward rightwards cw": -1})
_SIDES["clockwise"] = -1
_AHEAD = {"forward", "forwards", "ahead", "straight", "advance"}
_GOING = {"move", "go", "walk", "drive", "proceed", "continue", "step", "head", "travel"}
_TURNING = {"turn", "rotate", "spin", "pivot", "yaw"}
_FILLERS = {
    *("the", "next", "action", "is", "i", "will", "should", "please", "now", "to", "your", "by", "for", "about"),
    *("approximately", "make", "in", "place", "on", "spot", "a", "an"),
}
_STOPPING = {"stop", "stopping", "halt"}
_DOUBTS = {
    *("not", "t", "dont", "cant", "wont", "never", "no", "cannot", "without", "unable", "lost"),
    *("until", "when", "if", "before", "after", "then", "too", "keep", "?"),
}
_AMOUNT = re.compile(
    rf"(?<!\S)(?!an? turn\b)(\d+(?:\.\d+)?|\.\d+|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))}) "
    rf"({'|'.join([*_METRES, *_RADIANS])})(?!\S)"
)


def parse_command(text: str) -> Command:
    """One move with its direction and amount, or a stop. Anything else raises UnreadableCommand."""
    if len(text) > MAX_LENGTH:
        raise UnreadableCommand(text, f"it is longer than {MAX_LENGTH} characters")
    words = _words(text)
    if _STOPPING.intersection(words):
        said = set(re.sub(r"\bright (here|now|there)\b", "", " ".join(words)).split())
        if said & {*_DOUBTS, *_AHEAD, *_GOING, *_TURNING, *_SIDES} or any(map(str.isdigit, text)):
            raise UnreadableCommand(text, "it says more than to stop")
        return Command("stop")
    plain = re.sub(r"\bturn a?round\b(?! [\d.])", "turn left 180 degrees", " ".join(words))
    if len(amounts := _AMOUNT.findall(plain)) != 1:
        raise UnreadableCommand(text, "it must hold one amount with its unit")
    (number, unit), rest = amounts[0], set(_AMOUNT.sub("", plain).split())
    count, sides = _NUMBERS.get(number) or float(number), {_SIDES[word] for word in rest if word in _SIDES}
    if unit in _METRES:
        known, aimed = _AHEAD | _GOING, bool(rest & (_AHEAD | _GOING))
        command, most = Command("forward", count * _METRES[unit]), MAX_METRES
    else:
        known, aimed = _TURNING | _GOING | {*_SIDES}, len(sides) == 1
        command, most = Command("turn", sum(sides) * count * _RADIANS[unit]), MAX_RADIANS
    if unknown := sorted(rest - known - _FILLERS):
        raise UnreadableCommand(text, f"{unknown[0]!r} has no meaning there")
    if not aimed:
        raise UnreadableCommand(text, "it must name one direction")
    if not 0 < abs(command.amount) <= most + 1e-9:
        raise UnreadableCommand(text, f"a move must be more than nothing, and at most {MAX_METRES:g} m or a whole turn")
    return command


def decide(text: str) -> Decision:
    """What a planner's answer means. If it cannot be read, the policy gives up, so that any caller stops."""
    try:
        command = parse_command(text)
    except UnreadableCommand:
        return Decision(STOP, Command("stop").duration_s, gave_up=True, command=text)
    return Decision(command.twist, command.duration_s, done=command.kind == "stop", command=str(command))


def heeded(decision: Decision) -> Decision:
    """As its words have it, if it has any and goes on. They count, whatever twist came with them."""
    if decision.command is None or decision.done or decision.gave_up:
        return decision
    said = decide(decision.command)
    return replace(decision, twist=said.twist, duration=said.duration, done=said.done, gave_up=said.gave_up)


def _words(text: str) -> list[str]:
    """Whatever may change the meaning, such as a minus, a slash or a question mark, is kept as a word."""
    plain = text.replace("º", "°").casefold()
    plain = re.sub(r"(counter|anti)[- ]clockwise", r"\1clockwise", plain)
    plain = re.sub(r"(?<=\w)-(?=[a-z])", " ", plain)
    plain = re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", plain)
    return re.findall(r"\d+(?:\.\d+)?|(?<!\w)\.\d+|[^\W\d]+|[.,](?=\d)|[^\s.,:!\"]", plain)
