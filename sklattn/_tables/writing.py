"""Write rows as they come, whole or not at all. No text becomes a spreadsheet's formula."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from numbers import Number
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from sklattn._files import replacing
from sklattn._tables.cells import as_json, as_string, python_rows
from sklattn._tables.excel import write_excel
from sklattn._tables.records import JSON_LINES, PARQUET, import_parquet

Parts = Iterator[pd.DataFrame]

#: A signed number is no formula, and would become text if it were guarded.
_FORMULA = re.compile(r"\s*(?![+-][\d.,]+([eE][+-]?\d+)?\s*$)[=+@-]")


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
        (".xlsx",): write_excel,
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
        if cell is None or isinstance(cell, Number):
            return cell
        return f"'{text}" if _FORMULA.match(text := as_string(cell)) else text

    file.write("\ufeff".encode())  # by which Excel knows UTF-8
    for number, part in enumerate(parts):
        rows = chain([] if number else [part.columns], python_rows(part))
        # With every text in quotes, another locale's separator inside one cannot start a cell.
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(guarded, row) for row in rows)
        file.write(text.getvalue().encode())


def _write_packed_csv(parts: Parts, file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", fileobj=file) as packed:
        _write_csv(parts, packed)


def _write_parquet(parts: Parts, file: BinaryIO) -> None:
    """The first part fixes the types. Cells of Excel or JSON have none, and are written as text."""
    parquet = import_parquet()
    import pyarrow

    def as_arrow(column: pd.Series) -> Any:
        if column.dtype != object:
            return pyarrow.array(column)
        cells = (cell for (cell,) in python_rows(column.to_frame()))
        return pyarrow.array([None if c is None else as_string(c) for c in cells], "string")

    tables = (
        pyarrow.table([as_arrow(own) for _, own in part.items()], _distinct(part.columns))
        for part in parts
    )
    first = next(tables)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_json_lines(parts: Parts, file: BinaryIO) -> None:
    for part in parts:
        names = _distinct(part.columns)
        for row in python_rows(part):
            line = json.dumps(as_json(dict(zip(names, row, strict=True))), ensure_ascii=False)
            file.write(f"{line}\n".encode(errors="backslashreplace"))


def _distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name, as pandas does when it reads CSV."""
    given = list(names)
    found: list[str] = []
    for name in given:
        numbered = (f"{name}.{number}" for number in count(1))
        is_repeat = name in found
        found.append(next(n for n in numbered if n not in given + found) if is_repeat else name)
    return found
