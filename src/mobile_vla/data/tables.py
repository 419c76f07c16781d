"""CSV files as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mobile_vla.core.errors import DataError

_DELIMITERS = ",;\t"
_LINES_BEFORE_HEADER = 10


class MissingColumns(DataError):
    pass


def _key(column: str) -> str:
    return re.sub(r"[\s_.-]+", "_", column.strip().casefold())


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    decimal_comma: bool

    def has(self, column: str) -> bool:
        return _key(column) in self.cells

    def text(self, column: str) -> str:
        return self.cells.get(_key(column), "")

    def number(self, column: str) -> float:
        text = self.text(column)
        try:
            value = float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise DataError(f"{self.place}: {column} is {text!r}, which is not a number. Write it like -0.25.")
        return value


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The header is the first line that names all of `required`, which also settles the delimiter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f'{path} is not UTF-8 text. Save it again as "CSV UTF-8".') from error
    for delimiter in _DELIMITERS:
        for skipped, line in enumerate(text.split("\n", _LINES_BEFORE_HEADER)[:_LINES_BEFORE_HEADER]):
            header = [
                _key(cell) for cell in next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            ]
            if set(map(_key, required)) <= set(header):
                return _rows(path, text, skipped + 1, header, delimiter)
    first_line = text.strip().partition("\n")[0][:200]
    raise MissingColumns(f"{path} needs the columns {', '.join(required)}, and begins: {first_line!r}.")


def _rows(path: Path, text: str, skipped: int, header: list[str], delimiter: str) -> list[Row]:
    lines = islice(io.StringIO(text), skipped, None)
    reader, rows, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), [], skipped + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                rows.append(_row(f"{path}, line {number}", header, cells, delimiter != ","))
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}, line {number}: a quotation mark is not closed, or text follows it. Mend that."
        ) from error
    return rows


def _row(place: str, header: list[str], cells: list[str], decimal_comma: bool) -> Row:
    named = [name for name in header if name]
    if len(set(named)) < len(named):
        raise DataError(f"{place}: the header names a column twice. Rename one.")
    if "".join(cells[len(header) :]).strip():
        raise DataError(f"{place} has more cells than the header. Put quotes around text that holds the delimiter.")
    padded = [cell.strip() for cell in cells] + [""] * len(header)
    return Row(place, dict(zip(header, padded, strict=False)), decimal_comma)
