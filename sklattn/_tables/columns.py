"""Find the columns that a user names, in any letter case and below any title."""

import difflib
import unicodedata
from collections.abc import Sequence
from typing import Any

import pandas as pd

from sklattn._tables.source import Source

#: What a spreadsheet writes into CSV for a formula that has failed. In a workbook it is empty.
_ERRORS = frozenset(
    "#N/A #DIV/0! #NAME? #NULL! #NUM! #REF! #VALUE! #SPILL! #CALC! #ERROR! "
    "#NV #WERT! #BEZUG! #N/D #N/B #VALEUR! #¡VALOR! #¡REF! #VALORE! #RIF!".split()
)


def key(name: Any) -> str:
    """Return what the spellings of one name or label share."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def has_all(header: Sequence[Any], wanted: Sequence[str]) -> bool:
    """Return whether `header` names each of the `wanted` columns, and at least one."""
    found = set(map(key, header)) - {""}
    return bool(found) and found >= set(map(key, wanted))


def missing_columns(
    source: Source, rows: Sequence[Sequence[Any]], wanted: Sequence[str]
) -> ValueError:
    """Return the error for a file in which none of `rows` is a header with the `wanted` columns."""
    named = [[str(cell).strip() for cell in row if key(cell)] for row in rows]
    if not any(named):
        return ValueError(f"{source} is empty.")
    keys = set(map(key, wanted))
    # A title has fewer cells than the header, and the rows below it hold none of the names.
    header = max(named, key=lambda row: (len(keys & set(map(key, row))), min(len(row), 2)))
    lacking = next(name for name in wanted if key(name) not in map(key, header))
    listed = ", ".join(repr(name[:40]) for name in header[:30])
    near = difflib.get_close_matches(key(lacking), map(key, header), n=1)
    advice = f" Did you mean {near[0]!r}?" if near else ""
    return ValueError(f"{source} has no column {lacking!r}. Its columns are {listed}.{advice}")


def select(table: pd.DataFrame, names: Sequence[str], source: Source) -> pd.DataFrame:
    """Return the columns with those `names`, spelled as they are there, to be read."""
    keys = list(map(key, table.columns))
    if twice := [name for name in names if keys.count(key(name)) > 1]:
        raise ValueError(f"{source} has more than one column named {twice[0]!r}. Rename one.")
    found = table.iloc[:, [keys.index(key(name)) for name in names]].set_axis(list(names), axis=1)
    return found.mask(found.isin(_ERRORS), "") if "separator" in table.attrs else found
