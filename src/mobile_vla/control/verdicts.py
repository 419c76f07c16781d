"""What an operator says of a real run. It is kept beside the run's episode, which stays as it was logged."""

from pathlib import Path

from mobile_vla.core.errors import DataError, InputError, unknown_name
from mobile_vla.core.files import staged

VERDICTS = ("arrived", "collision", "wrong object", "wrong side", "stopped short", "out of time", "fault")


def _checked(text: str, where: str) -> str:
    verdict = text.strip().lower().replace("-", " ")
    if verdict not in VERDICTS:
        raise InputError(where + unknown_name("verdict", verdict, VERDICTS))
    return verdict


def write_verdict(run: Path, verdict: str) -> None:
    if not (run.is_file() and run.suffix == ".h5"):
        raise DataError(f"{run} is not a logged run. Give one of the .h5 files that `drive` wrote.")
    with staged(run.with_suffix(".verdict")) as partial:
        partial.write_text(_checked(verdict, "") + "\n", encoding="utf-8")


def read_verdict(run: Path) -> str | None:
    path = run.with_suffix(".verdict")
    return _checked(path.read_text(encoding="utf-8-sig"), f"{path}: ") if path.exists() else None
