"""Write a workbook. pandas would hold all rows, and take a text with = for a formula."""

import datetime
import io
import math
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any, BinaryIO

import pandas as pd

from sklattn._tables.cells import as_string, python_rows

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS, _MAX_DIGITS = 1_048_575, 16_384, 32_767, 15
_CURE = "Write CSV or Parquet."
_DAY = datetime.timedelta(days=1)
#: Excel's day 1 is the first of 1900, and it counts a 29th of February in that year.
_DAY_0, _AFTER_LEAP_DAY = datetime.datetime(1899, 12, 31), 60


def write_excel(parts: Iterator[pd.DataFrame], file: BinaryIO) -> None:
    """Write each value with its type if Excel has that, and else as text."""
    import xlsxwriter

    packed = io.BytesIO()  # an archive that fails in `file` would complain again when it is freed
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        workbook = xlsxwriter.Workbook(packed, options)
        sheet = _Sheet(workbook)
        try:
            sheet.fill(parts)
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # frees the open archive now
            raise error.args[0] from None
        finally:
            sheet.close()
    file.write(packed.getbuffer())


class _Sheet:
    def __init__(self, workbook: Any) -> None:
        self._workbook, self._sheet = workbook, workbook.add_worksheet()
        self._styles: dict[str, Any] = {}

    def fill(self, parts: Iterator[pd.DataFrame]) -> None:
        first = next(parts)
        if len(first.columns) > _MAX_COLUMNS:
            raise ValueError(f"Excel holds {_MAX_COLUMNS:,} columns. {_CURE}")
        rows = (
            row
            for part in chain([first], parts)
            for row in zip(part.index, python_rows(part), strict=True)
        )
        for place, (number, row) in enumerate(chain([(1, first.columns)], rows)):
            if place > _MAX_ROWS:
                raise ValueError(f"Excel holds {_MAX_ROWS:,} rows. {_CURE}")
            for column, cell in enumerate(row):
                if not self._write(place, column, cell):
                    raise ValueError(
                        f"In row {number}, {first.columns[column]!r} is past Excel's "
                        f"{_MAX_CHARACTERS:,} characters. {_CURE}"
                    )

    def _write(self, row: int, column: int, cell: Any) -> bool:
        """Return whether the cell had room."""
        if cell is None or isinstance(cell, bool) or _is_number(cell):
            self._sheet.write(row, column, cell)
        elif as_days := _as_days(cell):
            days, style = as_days
            if style not in self._styles:
                self._styles[style] = self._workbook.add_format({"num_format": style})
            self._sheet.write_number(row, column, days, self._styles[style])
        elif len(text := as_string(cell)) > _MAX_CHARACTERS:
            return False
        elif text.startswith("<r>"):  # which XlsxWriter would take for markup of its own
            self._sheet.write_rich_string(row, column, "<", "r", text[2:])
        else:
            self._sheet.write_string(row, column, text)
        return True

    def close(self) -> None:
        """Close the file that holds the rows, as Windows deletes no open one."""
        with suppress(OSError):
            self._sheet.row_data_fh.close()


def _is_number(cell: Any) -> bool:
    if isinstance(cell, int | Decimal):
        return len(Decimal(cell).as_tuple().digits) <= _MAX_DIGITS
    return isinstance(cell, float) and math.isfinite(cell)


def _as_days(cell: Any) -> tuple[float, str] | None:
    """Return Excel's number and its style. It has none for a time zone, or a day before 1900."""
    if isinstance(cell, datetime.timedelta):
        return (cell / _DAY, "[h]:mm:ss") if cell >= 0 * _DAY else None
    if not isinstance(cell, datetime.date | datetime.time) or getattr(cell, "tzinfo", None):
        return None
    if isinstance(cell, datetime.time):
        return (datetime.datetime.combine(_DAY_0, cell) - _DAY_0) / _DAY, "hh:mm:ss"
    time = cell.time() if isinstance(cell, datetime.datetime) else datetime.time()
    days = (datetime.datetime.combine(cell, time) - _DAY_0) / _DAY
    style = "yyyy-mm-dd hh:mm:ss" if days % 1 else "yyyy-mm-dd"
    return (days + (days >= _AFTER_LEAP_DAY), style) if days >= 1 else None
