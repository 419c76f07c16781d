"""A folder of pictures with a CSV: a row for each frame, in order."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError, InputError, unknown_name
from mobile_vla.core.motion import AXES
from mobile_vla.data.formats.base import (
    Format,
    Item,
    Stored,
    check_length,
    image_files,
    refuse_unread_turning,
    typical_period,
)
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.tables import MissingColumns, Row, read_table

_COLUMNS = ("image", *AXES, "instruction", "timestamp", "episode")
_PICTURES = (".jpg", ".jpeg", ".png")


def _claims(path: Path) -> bool:
    """A CSV that names pictures, or has our columns."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open("rb") as file:
        # Without its zero bytes, so that a UTF-16 file is claimed too, and gets a message.
        head = file.read(16384).replace(b"\0", b"").lower()
    return any(mark.encode() in head for mark in (*_PICTURES, "linear_x"))


def _items(path: Path, name: str, options: ReadOptions) -> Iterator[Item]:
    for column in options.columns:
        if column not in _COLUMNS:
            raise InputError(unknown_name("--column", column, _COLUMNS))
    names = {column: column for column in _COLUMNS} | options.columns
    try:
        rows = read_table(
            path, list(dict.fromkeys(names[column] for column in ("image", "linear_x", *options.columns)))
        )
    except MissingColumns as error:
        raise DataError(f"{error} --column names yours, as in --column linear_x=speed.") from error
    if not rows:
        raise DataError("it has a header and no rows.")
    if not (rows[0].has(names["angular_z"]) or rows[0].has(names["linear_y"])):
        raise DataError(
            f"it has no angular_z or linear_y among {', '.join(rows[0].cells)}. Give --column angular_z=NAME."
        )
    if not rows[0].has(names["angular_z"]):
        refuse_unread_turning(rows[0].cells)
    episodes: dict[str, list[Row]] = {}
    for row in rows:
        episodes.setdefault(row.text(names["episode"]), []).append(row)
    if "" in episodes and len(episodes) > 1:
        raise DataError(f"{episodes[''][0].place} names no episode, and other rows do. Fill it in.")
    for key, its_rows in episodes.items():
        full_name = f"{name}/{key}" if key else name
        yield Item(full_name, partial(_episode, path.parent, full_name, its_rows, names, options))


def _episode(folder: Path, name: str, rows: list[Row], names: dict[str, str], options: ReadOptions) -> Stored:
    check_length(len(rows))
    instructions = {" ".join(row.text(names["instruction"]).split()) for row in rows} - {""}
    if len(instructions) > 1:
        raise DataError(
            f"its rows have {len(instructions)} instructions. Tell episodes apart with an `episode` column."
        )
    timestamps = np.array([row.number(names["timestamp"]) for row in rows]) if rows[0].has(names["timestamp"]) else None
    if timestamps is not None and (backwards := np.flatnonzero(np.diff(timestamps) < 0)).size:
        raise DataError(
            f"{rows[backwards[0] + 1].place}: time runs backwards. Sort the rows, or add an `episode` column."
        )
    actions = [[row.number(names[axis]) if row.has(names[axis]) else 0.0 for axis in AXES] for row in rows]
    episode = Episode(
        name=name,
        images=image_files([_picture(folder, row, names["image"]) for row in rows]),
        actions=np.array(actions, np.float32),
        instruction=next(iter(instructions), ""),
        units="joystick",
        period_s=typical_period(timestamps, options),
        timestamps=timestamps,
    )
    return Stored(episode)


def _picture(folder: Path, row: Row, column: str) -> Path:
    """An absolute path that does not exist is another machine's, and is looked for here with ever fewer folders."""
    written = PureWindowsPath(row.text(column))
    candidates = [folder / written.as_posix(), folder / "images" / written.as_posix()]
    if written.anchor:
        candidates += [folder.joinpath(*written.parts[start:]) for start in range(1, len(written.parts))]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise DataError(f"{row.place}: there is no picture {row.text(column)!r} in {folder}.")


FORMAT = Format("pictures with a CSV", _claims, _items)
