"""A table's values, whole, for the formats that lack their types."""

import base64
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

#: Half of an emoji, which a JSON string may end in and no other format can hold.
_SURROGATE = re.compile("[\ud800-\udfff]")


def python_rows(part: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Return the rows with Python's values, and None for a missing one."""
    columns = (column.tolist() for _, column in part.items())
    return zip(*([_or_none(cell) for cell in own] for own in columns), strict=True)


def _or_none(cell: Any) -> Any:
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell


def as_json(cell: Any) -> Any:
    """Return `cell` in JSON's own types, among which NaN and infinity are not."""
    if isinstance(cell, dict):
        return {name: as_json(value) for name, value in cell.items()}
    if isinstance(cell, list | tuple):
        return list(map(as_json, cell))
    if isinstance(cell, float) and not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    return cell if isinstance(cell, str | int | float | None) else as_string(cell)


def as_string(cell: Any) -> str:
    """Return `cell` as text: a list or an object as JSON, and bytes in Base64."""
    if isinstance(cell, dict | list | tuple):
        cell = json.dumps(as_json(cell), ensure_ascii=False, separators=(",", ":"))
    elif isinstance(cell, bytes):
        cell = base64.b64encode(cell).decode()
    return _SURROGATE.sub("\ufffd", str(cell))
