"""What an operator says of a real run. It is kept beside the run's episode, which stays as it was logged."""

from pathlib import Path

from mobile_vla.control.run_log import DRY_RUN_NOTE
from mobile_vla.core.episode import ODOMETRY_NOTE
from mobile_vla.core.errors import DataError, InputError, unknown_name
from mobile_vla.core.files import staged
from mobile_vla.data.reading import read_episodes

VERDICTS = ("arrived", "collision", "wrong object", "wrong side", "stopped short", "out of time", "fault")


def _checked(text: str, where: str) -> str:
    verdict = text.strip().lower().replace("-", " ")
    if verdict not in VERDICTS:
        raise InputError(where + unknown_name("verdict", text.strip(), (each.replace(" ", "-") for each in VERDICTS)))
    return verdict


def write_verdict(run: Path, verdict: str) -> str:
    """Returns the run's instruction, by which the operator can tell that it is the right one."""
    episode = next(read_episodes(run)) if run.is_file() else None
    if episode is None or ODOMETRY_NOTE not in episode.notes or episode.policy_driven is None:
        raise DataError(f"{run} is not a run that a policy drove. Give one of the .h5 files that `drive` wrote.")
    if DRY_RUN_NOTE in episode.notes:
        raise DataError(f"{run} is a dry run, in which nothing moved. Only a run that was driven has a verdict.")
    with staged(run.with_suffix(".verdict")) as partial:
        partial.write_text(_checked(verdict, "") + "\n", encoding="utf-8")
    return episode.instruction


def read_verdict(run: Path) -> str | None:
    path = run.with_suffix(".verdict")
    return _checked(path.read_text(encoding="utf-8-sig"), f"{path}: ") if path.exists() else None
