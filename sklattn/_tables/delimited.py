"""Read CSV as RFC 4180 says, and refuse what would merge or invent rows.

pandas lets a stray quote swallow rows, fills short ones in silence, and gives no row numbers.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from sklattn._tables.columns import missing_columns
from sklattn._tables.header import HEADER_ROWS, Row, find_header, width
from sklattn._tables.source import Source

_SEPARATORS = ",;\t|"
#: In a file of one column, a comma is text. This character stands in no text.
_NO_SEPARATOR = "\x1f"
#: The rows in which the header is looked for may have this many lines in all.
_HEADER_LINES = 200
_MAX_CELL = 2**31 - 1
_QUOTED = re.compile(r'^\s*"((?:[^"]|"")*)"\s*$')
#: What `writing` puts before a text that a spreadsheet would take for a formula.
_GUARD = re.compile(r"^'(?=\s*[=+@-])")
_QUOTE_ADVICE = 'Close the quote, or put the cell in quotes and write each " in it as "".'


class _Fault(ValueError):
    """A line that could be misread."""


@dataclass(frozen=True)
class Delimited:
    """How a file is laid out. Its header is the `header_row`, and ends on the `header_line`."""

    source: Source
    separator: str
    header: list[str]
    header_row: int
    header_line: int
    has_quotes: bool = True

    @classmethod
    def of(cls, source: Source, wanted: Sequence[str]) -> Self:
        """Find the separator with which a record names the `wanted` columns."""
        with source.lines() as lines:
            top = list(islice(lines, _HEADER_LINES))
        layouts, seen = [], []
        for separator in sorted(_SEPARATORS, key="".join(top[:HEADER_ROWS]).count, reverse=True):
            reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
            with _long_cells():
                records = [(cells, reader.line_num) for cells in islice(reader, HEADER_ROWS)]
            seen += [cells for cells, _ in records]
            if (index := find_header([cells for cells, _ in records], wanted)) is not None:
                cells, line = records[index]
                own = separator if len(cells) > 1 else _NO_SEPARATOR
                header = [_GUARD.sub("", cell.strip()) for cell in cells]
                layouts.append(cls(source, own, header, index + 1, line))
        if not layouts:
            raise missing_columns(source, seen, wanted)
        layout = min(layouts, key=lambda own: (len(own.header) == 1, own.header_line))
        return replace(layout, has_quotes=False) if layout._has_quotes_as_text() else layout

    def rows(self) -> Iterator[Row]:
        """Yield the rows below the header, as strings."""
        n_named, before = width(self.header), self.header
        for row, line, cells, lines in self._records():
            if not width(cells):
                continue
            if width(cells) > len(self.header):
                problem = "more cells than the header has. Put quotes around a text that holds"
                raise self._fault(row, line, f"{problem} a {self.separator!r}.")
            if _is_part_of_a_row(cells, before, n_named):
                problem = "fewer cells than the header has. Put quotes around a text that holds"
                cure = "a line break, give each row all its cells, and remove any note at the end."
                if len(cells) > 1:  # the row before is its start
                    row, line = row - 1, line - 1
                raise self._fault(row, line, f"{problem} {cure}")
            if _swallows_rows(lines, self.separator, len(self.header)):
                problem = "a quote that opens here swallows the rows after it."
                raise self._fault(row, line, f"{problem} {_QUOTE_ADVICE}")
            before, padded = cells, cells + [""] * (len(self.header) - len(cells))
            yield row, [self._text(cell) for cell in padded[: len(self.header)]]

    def _records(self) -> Iterator[tuple[int, int, list[str], list[str]]]:
        """Yield each record's row, its first line, its cells and the lines that it was."""
        row, line, taken = self.header_row + 1, self.header_line + 1, []

        def noting(lines: Iterator[str]) -> Iterator[str]:
            for text in lines:
                taken.append(text)
                yield text

        with self.source.lines() as lines:
            reader = csv.reader(
                noting(islice(lines, self.header_line, None)),
                delimiter=self.separator,
                skipinitialspace=True,
                quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
                strict=True,
            )
            while True:
                try:
                    with _long_cells():
                        cells = next(reader, None)
                except csv.Error as error:
                    raise self._fault(row, line, f"{error}. {_QUOTE_ADVICE}") from None
                if cells is None:
                    return
                yield row, line, cells, taken
                row, line = row + 1, line + len(taken)
                taken.clear()

    def _has_quotes_as_text(self) -> bool:
        """Tools that write tabs or bars seldom quote. If each line is a row, a lone one is text."""
        if self.separator not in "\t|":
            return False
        with self.source.lines() as lines:
            filled = filter(str.strip, islice(lines, self.header_line, None))
            if any(line.count(self.separator) != len(self.header) - 1 for line in filled):
                return False
        try:
            for _ in self.rows():
                pass
        except _Fault:
            return True
        return False

    def _text(self, cell: str) -> str:
        if not self.has_quotes and (quoted := _QUOTED.match(cell)):
            cell = quoted[1].replace('""', '"')
        return _GUARD.sub("", cell) if cell.startswith("'") else cell

    def _fault(self, row: int, line: int, problem: str) -> _Fault:
        place = f"line {line}" if line == row else f"row {row}, which starts on line {line}"
        return _Fault(f"{self.source}, {place}: {problem}")


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module has one low limit for the whole process."""
    limit = csv.field_size_limit(_MAX_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _is_part_of_a_row(cells: list[str], before: list[str], n_cells: int) -> bool:
    """Return whether a line break may have cut `cells` off. Else they only lack empty last ones."""
    if len(cells) >= n_cells:
        return False
    completes_before = len(before) + len(cells) - 1 == n_cells
    return len(cells) == 1 or (completes_before and not _are_ids([before[0], cells[0]]))


def _swallows_rows(lines: list[str], separator: str, n_cells: int) -> bool:
    """Return whether the lines of one record are rows, between two stray quotes."""
    if len(lines) == 1 or n_cells == 1:
        return False
    text, rows = "".join(lines), [line.split(separator) for line in lines if line.strip()]
    if text.count('"') != 2 or any(len(cells) != n_cells for cells in rows):
        return False
    # In a sentence, a space or a line break follows a comma or a semicolon.
    is_prose = re.search(rf"{re.escape(separator)}\s", text.split('"')[1])
    return _are_ids([cells[0] for cells in rows]) or (len(rows) > 2 and not is_prose)


def _are_ids(cells: list[str]) -> bool:
    """Return whether the `cells` differ only in their digits, as ids and dates do."""
    shapes = {re.sub(r"\d+", "0", cell) for cell in cells}
    return len(shapes) == 1 and "0" in shapes.pop()
