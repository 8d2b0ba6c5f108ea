"""Write rows as they come, whole or not at all. In a spreadsheet, text stays text."""

import csv
import datetime
import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from sklattn._files import replacing
from sklattn._tables.records import JSON_LINES, PARQUET, import_parquet

Parts = Iterator[pd.DataFrame]

#: A signed number is no formula, and would become text if it were guarded.
_FORMULA = re.compile(r"\s*(?![+-][\d.,]+([eE][+-]?\d+)?\s*$)[=+@-]")
_EXCEL_ROWS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_575, 32_767, 15


def write_table(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """Write `parts`, which have the same columns, and return the number of their rows."""
    write, n_rows = writer_for(path), 0

    def counted() -> Parts:
        nonlocal n_rows
        for part in parts:
            n_rows += len(part)
            yield part

    with replacing(path) as file:
        write(counted(), file)
    return n_rows


def writer_for(path: Path) -> Callable[[Parts, BinaryIO], None]:
    """Return what writes the format that the name of `path` gives."""
    writers = {
        (".csv",): _write_csv,
        (".csv.gz",): _write_packed_csv,
        (".tsv",): lambda parts, file: _write_csv(parts, file, "\t"),
        (".xlsx",): _write_excel,
        PARQUET: _write_parquet,
        JSON_LINES: _write_json_lines,
    }
    for endings, writer in writers.items():
        if path.name.lower().endswith(endings):
            return writer
    known = ", ".join(endings[0] for endings in writers)
    raise ValueError(f"The format of {path} is unknown. End its name with one of {known}.")


def _write_csv(parts: Parts, file: Any, separator: str = ",") -> None:
    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    file.write("\ufeff".encode())  # by which Excel knows UTF-8
    for number, part in enumerate(parts):
        safe = _as_objects(part, guarded).rename(columns=guarded)
        # With every text in quotes, another locale's separator inside one cannot start a cell.
        text = safe.to_csv(
            sep=separator, index=False, header=not number, quoting=csv.QUOTE_NONNUMERIC
        )
        file.write(text.encode(errors="replace"))


def _write_packed_csv(parts: Parts, file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", fileobj=file) as packed:
        _write_csv(parts, packed)


def _write_excel(parts: Parts, file: BinaryIO) -> None:
    """pandas would hold all rows, and write a text that starts with = as a formula."""
    import xlsxwriter

    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(file, options | {"remove_timezone": True}) as workbook:
        sheet, first = workbook.add_worksheet(), next(parts)
        rows = (row for part in chain([first], parts) for row in _as_objects(part).to_numpy())
        for number, row in enumerate(chain([first.columns], rows)):
            if number > _EXCEL_ROWS:
                raise ValueError(f"Excel holds {_EXCEL_ROWS:,} rows. Write CSV or Parquet.")
            for column, cell in enumerate(row):
                if _has_excel_type(cell):
                    sheet.write(number, column, cell)
                elif len(str(cell)) <= _EXCEL_CHARACTERS:
                    sheet.write_string(number, column, str(cell))
                else:
                    raise ValueError(
                        f"Row {number} has a text past Excel's {_EXCEL_CHARACTERS:,} characters. "
                        "Write CSV or Parquet."
                    )


def _has_excel_type(cell: Any) -> bool:
    if isinstance(cell, Real):
        return abs(cell) < 10**_EXCEL_DIGITS
    return cell is None or isinstance(cell, datetime.date)


def _write_parquet(parts: Parts, file: BinaryIO) -> None:
    """The first part fixes the types. Cells of Excel or JSON have none, and are written as text."""
    parquet = import_parquet()
    import pyarrow

    def as_arrow(part: pd.DataFrame) -> Any:
        columns = [
            pyarrow.array([None if cell is None else _as_string(cell) for cell in cells], "string")
            if column.dtype == object
            else pyarrow.array(column)
            for (_, column), cells in zip(part.items(), _as_objects(part).to_numpy().T, strict=True)
        ]
        return pyarrow.table(columns, names=list(part.columns))

    tables = map(as_arrow, parts)
    first = next(tables)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _as_string(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict | list) else str(cell)


def _write_json_lines(parts: Parts, file: BinaryIO) -> None:
    for part in parts:
        if part.columns.has_duplicates:
            raise ValueError("JSON Lines needs a different name for each column. Write CSV.")
        for row in _as_objects(part).to_numpy():
            line = json.dumps(dict(zip(part, row, strict=True)), ensure_ascii=False, default=str)
            file.write(f"{line}\n".encode(errors="backslashreplace"))


def _as_objects(part: pd.DataFrame, change: Callable[[Any], Any] | None = None) -> pd.DataFrame:
    """Return `part` with Python's values, each changed, and None for a missing one."""
    cells = part.astype(object).where(part.notna(), None).to_numpy()
    if change:
        cells = np.frompyfunc(change, 1, 1)(cells)
    return pd.DataFrame(cells, columns=part.columns, dtype=object)
