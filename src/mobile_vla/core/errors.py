"""Errors that a user can mend. The command line prints them as one message, with no traceback."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class MobileVLAError(Exception):
    """Names the thing at fault, the cause, and the way out."""


class InputError(MobileVLAError, ValueError):
    """An argument, option or setting that cannot be used."""


class UnreadableInstruction(InputError):
    """A sentence that this policy does not understand, and so will not drive on."""


class DataError(MobileVLAError):
    """A recording that cannot be read or used."""


class CheckpointError(MobileVLAError):
    """A saved policy that cannot be loaded."""


class DamagedWeights(CheckpointError):
    def __init__(self, message: str = "The policy's output is NaN. Its weights are damaged: train it again.") -> None:
        super().__init__(message)


class TrainingError(MobileVLAError):
    """A run that has stopped learning, and must not pass for a finished one."""


class SetupError(MobileVLAError):
    """A library or pretrained model that this machine lacks."""


def unknown_name(what: str, name: str, choices: Iterable[str]) -> str:
    """A message that suggests the nearest valid name and lists them all."""
    valid = list(choices)
    nearest = get_close_matches(name, valid, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(valid)}."


def choose(what: str, name: str, table: Mapping[str, T]) -> T:
    if name not in table:
        raise InputError(unknown_name(what, name, table))
    return table[name]
