"""Find the columns that a user names, in any letter case and below any title."""

import difflib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

#: The header is looked for in this many rows.
HEADER_ROWS = 20


def key(name: Any) -> str:
    """Return what the spellings of one name or label share."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def has_all(header: Sequence[Any], wanted: Sequence[str]) -> bool:
    """Return whether `header` names each of the `wanted` columns, and at least one."""
    found = set(map(key, header)) - {""}
    return bool(found) and found >= set(map(key, wanted))


def missing_columns(path: Path, rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> ValueError:
    """Return the error for a file in which none of `rows` is a header with the `wanted` columns."""
    named = [[str(cell).strip() for cell in row if key(cell)] for row in rows]
    if not any(named):
        return ValueError(f"{path} is empty.")
    keys = set(map(key, wanted))
    # A title has fewer cells than the header, and the rows below it hold none of the names.
    header = max(named, key=lambda row: (len(keys & set(map(key, row))), min(len(row), 2)))
    lacking = next(name for name in wanted if key(name) not in map(key, header))
    listed = ", ".join(repr(name[:40]) for name in header[:30])
    near = difflib.get_close_matches(key(lacking), map(key, header), n=1)
    advice = f" Did you mean {near[0]!r}?" if near else ""
    return ValueError(f"{path} has no column {lacking!r}. Its columns are {listed}.{advice}")


def select(table: pd.DataFrame, names: Sequence[str], path: Path) -> pd.DataFrame:
    """Return the columns with those `names`, spelled as they are there."""
    keys = list(map(key, table.columns))
    if twice := [name for name in names if keys.count(key(name)) > 1]:
        raise ValueError(f"{path} has more than one column named {twice[0]!r}. Rename one.")
    return table.iloc[:, [keys.index(key(name)) for name in names]].set_axis(list(names), axis=1)
