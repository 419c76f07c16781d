"""CSV files that give the instructions of the HDF5 episodes beside them."""

import unicodedata
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from mobile_vla.core.errors import DataError
from mobile_vla.data.tables import read_table

INDEX = "dataset_index.csv"
EDITS = "instructions.csv"
"""Beside our own episodes, it overrules the instructions in them."""
LABELLER_NOTE = "instruction_source"


def edited_instruction(path: Path) -> str:
    """An episode with no row, beside a row with no episode, is a mistyped name."""
    table = path.with_name(EDITS)
    if (rows := _rows_of(table)) and _base_name(path.name) not in rows:
        strays = rows.keys() - {"", *(_base_name(each.name) for each in path.parent.iterdir())}
        if strays:
            raise DataError(
                f"{table} has no row for it, but one for {min(strays)!r}, which is not in the folder. "
                "Correct that name, or remove the row."
            )
    return listed_instruction(path, EDITS)


def listed_instruction(path: Path, table: str) -> str:
    index = path.with_name(table)
    listed = _rows_of(index).get(_base_name(path.name), set())
    if len(listed) > 1:
        raise DataError(f"{index} gives it {len(listed)} different instructions. Keep one of those rows.")
    return next(iter(listed), "")


def _rows_of(table: Path) -> dict[str, set[str]]:
    return _read_index(table, table.stat().st_mtime_ns) if table.exists() else {}


def _base_name(path: str) -> str:
    return unicodedata.normalize("NFC", PureWindowsPath(path).stem)


@lru_cache(maxsize=8)
def _read_index(path: Path, modified_ns: int) -> dict[str, set[str]]:
    """Its paths are those of the machine that wrote it, so only their base names count."""
    instructions: dict[str, set[str]] = {}
    for row in read_table(path, ("episode_path", "instruction")):
        instructions.setdefault(_base_name(row.text("episode_path")), set()).add(row.text("instruction"))
    return instructions
