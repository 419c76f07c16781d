"""Text files of numbers in rows: camera matrices, and trajectories in TUM's format."""

from pathlib import Path

import numpy as np

from mobile_vla.core.errors import DataError


def read_numbers(path: Path, columns: int, what: str) -> np.ndarray:
    """Spaces or commas part the numbers, and `#` starts a comment."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text. Save it again as that.") from error
    rows = []
    for number, line in enumerate(lines, 1):
        if cells := line.partition("#")[0].replace(",", " ").split():
            try:
                rows.append(np.array(cells, float).reshape(columns))
            except ValueError as error:
                raise DataError(
                    f"{path}, line {number}: {what} has {columns} numbers a line, not {line[:80]!r}."
                ) from error
            if not np.isfinite(rows[-1]).all():
                raise DataError(f"{path}, line {number} holds NaN or infinity. Remove that line.")
    if len(rows) < 2:
        raise DataError(f"{path} has fewer than two lines of numbers, and should be {what}.")
    return np.array(rows)
