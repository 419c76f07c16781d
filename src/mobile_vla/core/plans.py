"""A job that can be continued keeps its settings beside its results, so that only the same job continues it."""

import json
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mobile_vla.core.errors import InputError
from mobile_vla.core.files import require_unused, staged
from mobile_vla.core.settings import read_mapping


def claim_folder(plan: Path, text: str, otherwise: str) -> None:
    """Starts a resumable job in the new folder around `plan`, or checks that the job in it is the same one."""
    if not plan.exists():
        require_unused(plan.parent)
    keep_plan(plan, text, otherwise)


def keep_plan(plan: Path, text: str, otherwise: str) -> None:
    """Writes the JSON that says what a job is, or names the first setting in which an earlier plan differs."""
    if not plan.exists():
        with staged(plan) as partial:
            partial.write_text(text, encoding="utf-8")
    elif difference := next(_differences(read_mapping(plan), json.loads(text)), None):
        key, then, now = difference
        raise InputError(
            f"{plan.parent} was {otherwise}: in {plan.name}, {key} is {reprlib.repr(then)}, and now it is "
            f"{reprlib.repr(now)}. Repeat those, or choose another folder."
        )


def _differences(then: Any, now: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then | now:
            yield from _differences(then.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif then != now:
        yield key, then, now
