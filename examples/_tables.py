"""Read a user's CSV, and write one that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import gzip
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 20


def read_columns(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Return the named columns as strings, or exit with a message that names the cause.

    The header is the first line that holds all `columns`, in any letter case and with
    any usual separator. Empty rows are dropped, and so is an `optional` column that is absent.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path.expanduser(), "rt", encoding="utf-8-sig") as file:
            lines = file.readlines()
    except UnicodeDecodeError:
        raise SystemExit(f"{path} is not UTF-8. Save it as 'CSV UTF-8'.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise SystemExit(f"Cannot read {path}: {error}") from None

    csv.field_size_limit(2**31 - 1)
    skipped, separator, header = _find_header(path, lines, columns)
    rows = []
    for number, cells in _records(path, lines, skipped + 1, separator, len(header)):
        if any(cell.strip() for cell in cells[len(header) :]):
            raise SystemExit(
                f"{path}, line {number}: more cells than the header has; put quotes around a "
                f"{separator!r}."
            )
        if any(map(str.strip, cells)) and [_key(cell) for cell in cells] != header:
            rows.append([cell.strip() for cell in cells + [""] * len(header)])
    if not rows:
        raise SystemExit(f"{path} has a header but no rows.")
    found = [name for name in [*columns, *optional] if _key(name) in header]
    if twice := [name for name in found if header.count(_key(name)) > 1]:
        raise SystemExit(f"{path} has more than one column named {twice[0]!r}.")
    return pd.DataFrame({name: [row[header.index(_key(name))] for row in rows] for name in found})


def _records(
    path: Path, lines: list[str], first: int, separator: str, n_cells: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each record from the line after `first` on."""
    options = {"delimiter": separator, "skipinitialspace": True, "strict": True}

    def is_a_row(line: str) -> bool:
        return line.count(separator) == n_cells - 1 > 0

    if separator in "\t|" and all(is_a_row(line) for line in lines[first:] if line.strip()):
        # Tools that write tabs or bars seldom quote, so a lone quote is part of the text.
        for number, line in enumerate(lines[first:], first + 1):
            try:
                cells = next(csv.reader([line], **options))
            except csv.Error:
                cells = []
            yield number, cells if len(cells) == n_cells else line.split(separator)
        return
    reader, start = csv.reader(lines[first:], **options), first
    advice = 'Close the quote, or put the cell in quotes and write a " in it as "".'
    try:
        for cells in reader:
            spanned = [line for line in lines[start : first + reader.line_num] if line.strip()]
            if separator != "," and len(spanned) > 1 and all(map(is_a_row, spanned)):
                raise csv.Error("a quote that opens here swallows the rows after it")
            yield start + 1, cells
            start = first + reader.line_num
    except csv.Error as error:
        raise SystemExit(f"{path}, line {start + 1}: {error}. {advice}") from None


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _find_header(
    path: Path, lines: list[str], columns: Sequence[str]
) -> tuple[int, str, list[str]]:
    wanted = set(map(_key, columns))
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if wanted <= set(header := [_key(cell) for cell in cells]):
                return number, separator, header
    start = "".join(lines[:1]).strip()[:200]
    raise SystemExit(f"{path} has no header with the columns {list(columns)}. It starts: {start!r}")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` so that a spreadsheet shows its text as text, not as formulas."""

    def disarm(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    # With every text in quotes, a separator inside one cannot start a new cell.
    safe = table.map(disarm).rename(columns=disarm)
    safe.to_csv(path, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
