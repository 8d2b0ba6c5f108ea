"""From a file's cells to what the estimators take: texts, side values, labels and numbers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklattn._data.side_columns import MISSING
from sklattn._tables.columns import key
from sklattn._text.inputs import as_text

_WITH_POINT = r"[+-]?([1-9]\d{0,2}([, ']\d{3})+|\d+)(\.\d+)?"
#: Points may only separate thousands before a comma, as 1.200 alone is read as 1.2.
_WITH_COMMA = r"[+-]?(([1-9]\d{0,2}( \d{3})+|\d+)(,\d+)?|[1-9]\d{0,2}(\.\d{3})+,\d+)"


def texts(column: pd.Series) -> pd.Series:
    """Return each cell as text without outer spaces. A missing one is empty."""
    name = f"The column {column.name!r}"
    cells = [", ".join(map(str, c)) if isinstance(c, list) else c for c in column.tolist()]
    found = [as_text(cell, name).strip() for cell in cells]
    return pd.Series(found, column.index, object, column.name)


def features(table: pd.DataFrame, side: Sequence[str] = ()) -> pd.DataFrame:
    """Return X: every column as text, from which the estimators read the `side` values too."""
    X = pd.DataFrame({name: texts(table[name]) for name in table})
    for name in side:
        X[name] = _as_plain_numbers(X[name])
    return X


def labels(column: pd.Series, known: Sequence[Any] = ()) -> pd.Series:
    """Return the labels, each in its `known` spelling or its commonest. An empty one is missing."""
    typed = texts(column)
    commonest_last = typed.value_counts().sort_index(ascending=False).sort_values(kind="stable")
    spellings = {key(text): text for text in commonest_last.index}
    spellings |= {key(as_text(label, "A class")): label for label in known} | {"": None}
    return pd.Series([spellings[key(text)] for text in typed], typed.index, object, typed.name)


def titles(column: pd.Series) -> pd.Series:
    """Return the titles. An empty one is missing."""
    return texts(column).replace("", None)


def numbers(column: pd.Series, path: Path) -> pd.Series:
    """Return the numbers, with NaN for a missing one."""
    typed = _as_plain_numbers(texts(column))
    found = pd.to_numeric(typed, errors="coerce").astype(float)
    if len(odd := typed[~np.isfinite(found) & ~typed.str.casefold().isin(MISSING)]):
        raise ValueError(
            f"{path}, row {odd.index[0]} below the header: {odd.iloc[0]!r} in the column "
            f"{column.name!r} is not a plain number. Write it as 1234.5 is, or leave it empty."
        )
    return found


def _as_plain_numbers(typed: pd.Series) -> pd.Series:
    """Rewrite 1,234.5 or 1.234,5 as 1234.5, if the whole column can be read in just one way."""
    plain = typed.str.normalize("NFKC")
    given = plain[~plain.str.casefold().isin(MISSING)]
    has_points, has_commas = (given.str.fullmatch(own).all() for own in (_WITH_POINT, _WITH_COMMA))
    if has_points and not (has_commas and given.str.contains(",").any()):
        return plain.str.replace("[, ']", "", regex=True)
    if has_commas and not has_points:
        return plain.str.replace("[. ]", "", regex=True).str.replace(",", ".")
    return typed
