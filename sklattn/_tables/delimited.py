"""Read CSV as people really save it."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from sklattn._tables.columns import HEADER_ROWS, has_all, missing_columns

_SEPARATORS = ",;\t|"
#: In a file of one column, a comma is text. This character stands in no text.
_NO_SEPARATOR = "\x1f"
#: Rows may end in this many empty cells that the header lacks.
_SPARE_CELLS = 8
_MAX_CELL = 2**31 - 1
_QUOTED = re.compile(r'^\s*"((?:[^"]|"")*)"\s*$')
#: What `writing` puts before a text that a spreadsheet would take for a formula.
_GUARD = re.compile(r"^'(?=\s*[=+@-])")
_QUOTE_ADVICE = 'Close the quote, or put the cell in quotes and write each " in it as "".'


def read_delimited(path: Path, wanted: Sequence[str], n_rows: int) -> Iterator[pd.DataFrame]:
    """Yield the rows below the header that has the `wanted` columns, as strings."""
    try:
        n_above, separator, header = _find_header(path, wanted)
        has_quotes = not _is_unquoted(path, n_above, separator, len(header))
        for cells in _cells(path, n_above, separator, len(header), has_quotes, n_rows):
            if not has_quotes:
                cells = cells.map(_unquoted)
            yield cells.replace(_GUARD, "", regex=True).set_axis(header, axis=1)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Save it as 'CSV UTF-8' or as .xlsx.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} cannot be unpacked: {error}") from None


def _unquoted(cell: str) -> str:
    """Take the quotes off a cell that is wholly in quotes. In any other cell they are text."""
    quoted = _QUOTED.match(cell)
    return quoted[1].replace('""', '"') if quoted else cell


@contextmanager
def _lines(path: Path, n_skipped: int = 0) -> Iterator[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        for _ in range(n_skipped):
            file.readline()
        yield file


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module, on which pandas builds, has one low limit for the whole process."""
    limit = csv.field_size_limit(_MAX_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _find_header(path: Path, wanted: Sequence[str]) -> tuple[int, str, list[str]]:
    """Return the number of lines above the header, the separator and the header's cells."""
    with _lines(path) as file, _long_cells():
        rows = []
        for number, line in enumerate(islice(file, HEADER_ROWS)):
            if "\0" in line:
                raise ValueError(f"{path} is not UTF-8. Save it as 'CSV UTF-8' or as .xlsx.")
            for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if has_all(cells, wanted):
                    separator = separator if len(cells) > 1 else _NO_SEPARATOR
                    return number, separator, [cell.strip() for cell in cells]
                rows.append(cells)
    raise missing_columns(path, rows, wanted)


def _is_unquoted(path: Path, n_above: int, separator: str, n_cells: int) -> bool:
    """Tools that write tabs or bars seldom quote. If each line is a row, a lone quote is text."""
    if separator not in "\t|":
        return False
    with _lines(path, n_above) as file:
        return all(line.count(separator) == n_cells - 1 for line in file if line.strip())


def _cells(
    path: Path, n_above: int, separator: str, n_cells: int, has_quotes: bool, n_rows: int
) -> Iterator[pd.DataFrame]:
    """Yield the rows from the header on. The C engine would let a stray quote swallow rows."""
    with _lines(path, n_above) as file:
        try:
            with _long_cells():
                reader = pd.read_csv(
                    file,
                    sep=separator,
                    names=range(n_cells + _SPARE_CELLS),
                    dtype=object,
                    na_filter=False,
                    skipinitialspace=True,
                    quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
                    engine="python",
                    chunksize=n_rows,
                )
            while True:
                with _long_cells():
                    if (cells := next(reader, None)) is None:
                        return
                cells = cells.where(cells.notna(), "")
                if any(map(str.strip, cells.iloc[:, n_cells:].to_numpy().ravel())):
                    raise csv.Error("a row has more cells than the header")
                cells = cells.iloc[:, :n_cells]
                if any(_swallows(separator.join(row), separator, n_cells) for row in cells.values):
                    raise csv.Error("a quote swallows rows")
                yield cells
        except (pd.errors.ParserError, csv.Error) as error:
            raise ValueError(f"{path}{_fault(path, n_above, separator, n_cells, error)}") from None


def _swallows(row: str, separator: str, n_cells: int) -> bool:
    """Return whether the lines of one row are each a whole row. Commas are too common to tell."""
    if separator == "," or "\n" not in row:
        return False
    lines = [line for line in row.split("\n") if line.strip()]
    return len(lines) > 1 and all(line.count(separator) == n_cells - 1 > 0 for line in lines)


def _fault(path: Path, n_above: int, separator: str, n_cells: int, error: Exception) -> str:
    """Find the line of an `error`, which pandas does not give, and say what to do about it."""
    with _lines(path, n_above) as file, _long_cells():
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        line = n_above + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells[n_cells:])) or len(cells) > n_cells + _SPARE_CELLS:
                    return (
                        f", line {line}: more cells than the header has. Put quotes around a text "
                        f"that holds a {separator!r}."
                    )
                if _swallows(separator.join(cells), separator, n_cells):
                    raise csv.Error("a quote that opens here swallows the rows after it")
                line = n_above + reader.line_num + 1
        except csv.Error as own:
            return f", line {line}: {own}. {_QUOTE_ADVICE}"
    return f": {error}"
