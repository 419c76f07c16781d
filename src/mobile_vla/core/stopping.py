"""Whether a sentence tells the robot to stop. In doubt it does, since a robot that stands can be told again."""

import re

_FILLERS = re.compile(
    r"\b(please|now|right|here|there|it|moving|still|robot|immediately|ok(ay)?|hey|no|oh|just|thanks|thank you"
    r"|(can|could|will|would) you|at once|in place|on the spot|where you are|in your tracks"
    r"|(for )?a (second|moment|minute)|지금|당장|[여거]기서?|그 자리에서?|로봇아?|제발|이제)\b"
)
_ONLY_WAITING = re.compile(
    r"((wait|stay( put)?|stand( by| down)?|(hold|hang)( on| up| position)?|(that s )?enough|brake|quit|shut (down|off)"
    r"|(don ?t|do not) (move|go)|(잠깐|잠시)만?요?|서(라|요)?) ?)+"
)
_CEASING = re.compile(
    r"(stop|quit|don ?t|do not) (follow|chas|driv|turn|walk|go|mov)(e|ing)?( (?!and\b|then\b|but\b)\w+)*"
)
_STOP_WORD = re.compile(
    r"\b(e?stop(?! (sign|line))|halt|freeze|pause|abort|cancel|whoa|standstill)\b"
    r"|정지(?! ?(표지|선))|중지|멈[춰추]|그만|기다[려리]|스톱|(움직이|가|오)지 ?마"
)
_GOAL_BEFORE = re.compile(
    r"\b(and|then|towards?|to(?! (a (\w+ )?)?$)|until|go|drive|move|turn|walk|head|find|approach|reach|follow|pass"
    r"|enter|leave)\b|(에서?|까지|로|서|고|면|앞|옆|근처|후|다음|뒤) "
)
_GOAL_AFTER = re.compile(
    r"\w*( (?!(you|is|are|s|re|that|because)\b)\w+){0,3}"
    r" (at|by|near|next to|beside|in|on|behind|under|inside|outside|between|close to|from|of|past|before (the|a)"
    r"|after|when|once|until|말고|(and|then)(?! (wait|stay|stand|stop)\b)) \w"
)
_CLAUSE_END = re.compile(r"[,;:!?\u2013\u2014]|\.(?!\d)| - ")


def means_stop(instruction: str) -> bool:
    """Unless it also says where or after what, as "stop at the door" does. What follows "Stop, ..." is only why."""
    return _says_stop(instruction) or any(
        _says_stop(instruction[: end.start()]) for end in _CLAUSE_END.finditer(instruction)
    )


def _says_stop(text: str) -> bool:
    words = " ".join(_FILLERS.sub("", " ".join(re.findall(r"\w+", text.casefold()))).split())
    if _ONLY_WAITING.fullmatch(words) or _CEASING.fullmatch(words):
        return True
    found = _STOP_WORD.search(words)
    return bool(found and not _GOAL_BEFORE.search(words[: found.start()]) and not _GOAL_AFTER.match(words, found.end()))
