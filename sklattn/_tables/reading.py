"""Read a file of rows, a part at a time, in the format that its name gives."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from sklattn._tables.columns import has_all, key, select
from sklattn._tables.delimited import Delimited
from sklattn._tables.header import Row, without_further_headers
from sklattn._tables.records import JSON_LINES, PARQUET, read_json, read_parquet
from sklattn._tables.source import Source
from sklattn._tables.workbooks import WORKBOOKS, read_workbook

#: Enough rows that the cost of a call vanishes, and few enough to hold with long texts.
_ROWS_AT_ONCE = 5_000


def read_parts(
    source: Source, wanted: Sequence[str], optional: Sequence[str] = (), keeps_gaps: bool = False
) -> Iterator[pd.DataFrame]:
    """Yield all columns of a file that must have the `wanted` ones, with their values as saved.

    Empty rows and repeats of the header are left out. The index holds each row's number in the
    user's spreadsheet, or its line in JSON Lines. A CSV file's parts have ``attrs["separator"]``.
    With `keeps_gaps`, a file of one column keeps its empty rows, as those are just empty cells.
    """
    if not source.path.is_file():
        what = "is a folder, not a file" if source.path.is_dir() else "does not exist"
        raise FileNotFoundError(f"{source} {what}.")
    has_rows = False
    for part in _parts(source, wanted, optional, keeps_gaps):
        if not (keeps_gaps and part.shape[1] == 1):
            part = _without_filler(part)
        if len(part):
            has_rows = True
            yield part
    if not has_rows:
        raise ValueError(f"{source} has a header but no rows.")


def read_table(
    source: Source, columns: Sequence[str], optional: Sequence[str] = ()
) -> pd.DataFrame:
    """Return those `columns` of a whole file, and the `optional` ones that it has."""
    parts = []
    for part in read_parts(source, columns, optional):
        found = [name for name in optional if has_all(part.columns, [name])]
        parts.append(select(part, [*columns, *found], source))
    return pd.concat(parts)


def _parts(
    source: Source, wanted: Sequence[str], optional: Sequence[str], keeps_gaps: bool
) -> Iterator[pd.DataFrame]:
    attrs, header_row = {}, 0
    if source.format in PARQUET:
        yield from read_parquet(source, wanted, optional, _ROWS_AT_ONCE)
        return
    if source.format in WORKBOOKS:
        header, rows, header_row = read_workbook(source, wanted)
    elif source.format in (*JSON_LINES, ".json"):
        header, rows = read_json(source, wanted, optional)
    else:
        layout = Delimited.of(source, wanted)
        header, rows, attrs = layout.header, layout.rows(), {"separator": layout.separator}
        header_row = layout.header_row
    if keeps_gaps and header_row and len(header) == 1:
        rows = _with_empty_rows(rows, header_row)
    rows = without_further_headers(header, rows)
    while some := dict(islice(rows, _ROWS_AT_ONCE)):
        part = pd.DataFrame(list(some.values()), list(some), header, object)
        part.attrs = attrs
        yield part


def _with_empty_rows(rows: Iterator[Row], last: int) -> Iterator[Row]:
    for number, cells in rows:
        yield from ((empty, [""]) for empty in range(last + 1, number))
        yield number, cells
        last = number


def _without_filler(part: pd.DataFrame) -> pd.DataFrame:
    header, cells = list(map(key, part.columns)), part.astype(object).where(part.notna(), "")

    def is_filler(row: Any) -> bool:
        if all(key(cell) == name for cell, name in zip(row, header, strict=True)):
            return True
        return all(isinstance(cell, str) and not cell.strip() for cell in row)

    return part.loc[[not is_filler(row) for row in cells.to_numpy()]]
