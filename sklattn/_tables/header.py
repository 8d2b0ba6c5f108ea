"""Find the header among the records of a CSV file or a sheet, and the rows below it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from sklattn._tables.columns import has_all, key

#: The header is looked for in this many rows.
HEADER_ROWS = 20

#: A row's number in the user's spreadsheet, and its cells.
Row = tuple[int, Sequence[Any]]


def width(cells: Sequence[Any]) -> int:
    """Return the number of `cells` up to the last that holds something."""
    n = len(cells)
    while n and isinstance(cells[n - 1], str) and not cells[n - 1].strip():
        n -= 1
    return n


def find_header(records: Sequence[Sequence[Any]], wanted: Sequence[str]) -> int | None:
    """Return which of `records` names the `wanted` columns. A title may too, but is narrower."""
    found = [index for index, cells in enumerate(records) if has_all(cells, wanted)]
    return max(found, key=lambda index: width(records[index]), default=None)


def without_further_headers(header: Sequence[str], rows: Iterator[Row]) -> Iterator[Row]:
    """Skip what Qualtrics puts below its header: the questions, and in CSV their ids."""
    first, n_skipped = list(islice(rows, 2)), 0
    for index, (_, cells) in enumerate(first):
        by_name = zip(map(key, header), map(key, cells), strict=False)
        are_questions = ("responseid", "response id") in by_name
        if are_questions or any(str(cell).startswith('{"ImportId"') for cell in cells):
            n_skipped = index + 1
    return chain(first[n_skipped:], rows)
