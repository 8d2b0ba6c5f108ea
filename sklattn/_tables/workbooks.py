"""Read the sheet of a workbook that has the wanted columns, as its user sees it."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sklattn._tables.columns import key, missing_columns
from sklattn._tables.header import HEADER_ROWS, Row, find_header, width
from sklattn._tables.source import Source

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_MERGED_DOWN_IN_ODS = re.compile(rb'number-rows-spanned="(?!1")')


def read_workbook(source: Source, wanted: Sequence[str]) -> tuple[list[str], Iterator[Row], int]:
    """Return the header, the rows below it, and the header's own number."""
    sheet, first = _find_sheet(source, wanted)
    (top, left), (header, *below) = sheet.start, sheet.to_python()[first:]
    numbered = enumerate(below, top + first + 1)
    rows = {number: cells for number, cells in numbered if cells.count("") < len(cells)}
    for (start, column), (end, _) in _merged_ranges(source, sheet):
        if start in rows and 0 <= column - left < len(header):
            for number in filter(rows.__contains__, range(start + 1, end + 1)):
                rows[number][column - left] = rows[start][column - left]
    used = [i for i, cells in enumerate(zip(header, *rows.values(), strict=True)) if width(cells)]
    names = [str(_value(header[i])).strip() for i in used]
    records = ((number + 1, [_value(cells[i]) for i in used]) for number, cells in rows.items())
    return names, records, top + first + 1


def count_sheets(source: Source) -> int:
    """Return how many sheets a file has. One that is no workbook has one."""
    if source.format not in WORKBOOKS:
        return 1
    with _opened(source) as book:
        return len(book.sheet_names)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(source.path) as book:
            yield book
    except CalamineError as error:
        raise ValueError(f"{source} cannot be read as a workbook: {error}.") from None


def _find_sheet(source: Source, wanted: Sequence[str]) -> tuple[Any, int]:
    """Return the one sheet that has the columns, and which of its rows is the header."""
    from python_calamine import CalamineError

    found, seen, problems = {}, [], []
    with _opened(source) as book:
        names = [n for n in book.sheet_names if source.sheet is None or key(n) == key(source.sheet)]
        if not names:
            problem = f"{source} has no sheet {source.sheet!r}."
            raise ValueError(f"{problem} Its sheets are {book.sheet_names}.")
        for name in names:
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=source.format != ".ods")
            except CalamineError as error:  # which matters only if no other sheet will do
                problems.append(f"its sheet {name!r} cannot be read: {error}")
                continue
            seen += (top := [list(map(_value, row)) for row in sheet.to_python(nrows=HEADER_ROWS)])
            if (first := find_header(top, wanted)) is not None:
                found[name] = sheet, first
    if len(found) > 1:
        problem = f"{source} has those columns in the sheets {list(found)}."
        raise ValueError(f"{problem} Choose one with --sheet.")
    if found:
        return found.popitem()[1]
    if problems:
        raise ValueError(f"{source}: {problems[0]}. Delete any stray cell far from the others.")
    raise missing_columns(source, seen, wanted)


def _merged_ranges(source: Source, sheet: Any) -> list[Any]:
    if source.format == ".ods":  # whose merged cells calamine does not report
        with zipfile.ZipFile(source.path) as archive:
            if _MERGED_DOWN_IN_ODS.search(archive.read("content.xml")):
                raise ValueError(f"{source} has cells merged over several rows. Save it as .xlsx.")
    return sheet.merged_cell_ranges or []


def _value(cell: Any) -> Any:
    """Excel has only floats, and a date is a time at midnight."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if type(cell) is datetime.date:
        return datetime.datetime.combine(cell, datetime.time())
    return cell
