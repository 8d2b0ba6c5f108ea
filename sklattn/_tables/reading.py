"""Read a file of rows, a part at a time, in the format that its name gives."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from sklattn._tables.columns import HEADER_ROWS, has_all, key, missing_columns, select
from sklattn._tables.delimited import read_delimited

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET, JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
#: Enough rows that the cost of a call vanishes, and few enough to hold with long texts.
_ROWS_AT_ONCE = 5_000


def read_parts(
    path: Path, wanted: Sequence[str], sheet: str | None = None
) -> Iterator[pd.DataFrame]:
    """Yield all columns of a file that must have the `wanted` ones, with their values as saved.

    Empty rows and repeats of the header are left out. The index counts the other rows from 1.
    """
    if not path.is_file():
        what = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise FileNotFoundError(f"{path} {what}.")
    suffix, n_rows = path.suffix.lower(), 0
    if suffix in _WORKBOOKS:
        parts = _read_workbook(path, wanted, sheet)
    elif suffix in PARQUET:
        parts = _read_parquet(path, wanted)
    elif suffix in (*JSON_LINES, ".json"):
        parts = _read_json_lines(path, wanted)
    else:
        parts = read_delimited(path, wanted, _ROWS_AT_ONCE)
    for part in map(_without_filler, parts):
        if len(part):
            yield part.set_axis(pd.RangeIndex(n_rows + 1, n_rows + len(part) + 1))
            n_rows += len(part)
    if not n_rows:
        raise ValueError(f"{path} has a header but no rows.")


def read_table(
    path: Path, columns: Sequence[str], optional: Sequence[str] = (), sheet: str | None = None
) -> pd.DataFrame:
    """Return those `columns` of a whole file, and the `optional` ones that it has."""
    parts = []
    for part in read_parts(path, columns, sheet):
        found = [name for name in optional if has_all(part.columns, [name])]
        parts.append(select(part, [*columns, *found], path))
    return pd.concat(parts)


def _without_filler(part: pd.DataFrame) -> pd.DataFrame:
    header, cells = list(map(key, part.columns)), part.astype(object).where(part.notna(), "")

    def is_filler(row: Any) -> bool:
        if all(key(cell) == name for cell, name in zip(row, header, strict=True)):
            return True
        return all(isinstance(cell, str) and not cell.strip() for cell in row)

    return part.loc[[not is_filler(row) for row in cells.to_numpy()]]


def _read_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Iterator[pd.DataFrame]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}.") from None
    names = [name for name in sheets if sheet is None or key(name) == key(sheet)]
    if not names:
        raise ValueError(f"{path} has no sheet {sheet!r}. Its sheets are {list(sheets)}.")
    tops = {name: sheets[name][:HEADER_ROWS].to_numpy().tolist() for name in names}
    headers = {name: [has_all(row, wanted) for row in rows] for name, rows in tops.items()}
    found = [name for name in names if any(headers[name])]
    if not found:
        raise missing_columns(path, [row for rows in tops.values() for row in rows], wanted)
    if len(found) > 1:
        raise ValueError(
            f"{path} has those columns in the sheets {found}. Choose one with --sheet."
        )
    cells, first = sheets[found[0]], headers[found[0]].index(True)
    cells = cells.set_axis([str(name).strip() for name in cells.iloc[first]], axis=1)
    for start in range(first, len(cells), _ROWS_AT_ONCE):
        yield cells[start : start + _ROWS_AT_ONCE]


def import_parquet() -> Any:
    """Return ``pyarrow.parquet``."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError("Parquet needs pyarrow, which is in sklattn's extra 'cli'.") from error
    return pyarrow.parquet


def _read_parquet(path: Path, wanted: Sequence[str]) -> Iterator[pd.DataFrame]:
    """pandas reads only whole files."""
    try:
        file = import_parquet().ParquetFile(path, buffer_size=2**20, pre_buffer=False)
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
    with file:
        if not has_all(file.schema_arrow.names, wanted):
            raise missing_columns(path, [file.schema_arrow.names], wanted)
        for batch in file.iter_batches(_ROWS_AT_ONCE):
            yield batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


def _read_json_lines(path: Path, wanted: Sequence[str]) -> Iterator[pd.DataFrame]:
    """pandas would round long ids that have a gap, and give each part its own columns."""
    names = list({name: None for record in _records(path) for name in record})
    if not has_all(names, wanted):
        raise missing_columns(path, [names], wanted)
    records = _records(path)
    while some := list(islice(records, _ROWS_AT_ONCE)):
        yield pd.DataFrame([list(map(own.get, names)) for own in some], None, names, object)


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise ValueError(
                    f"{path}, line {number}: this is not JSON Lines, which has one whole object "
                    'in UTF-8 on each line, such as {"text": "Hello"}.'
                )
            yield record
