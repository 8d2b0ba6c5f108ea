"""The further columns that a page shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sklattn._limits import MAX_SHOWN_COLUMNS
from sklattn._text.inputs import as_array, as_given, as_text


def read_columns(columns: Any, X: Any) -> list[tuple[str, pd.Series]]:
    """Return the name of each column, and its value for each row of X."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(as_array(X, "X"))
    names = [columns] if isinstance(columns, str) else [] if columns is None else columns
    known, listed = list(getattr(X, "columns", ())), isinstance(names, list | tuple)
    if listed and all(isinstance(name, str) and name in known for name in names):
        found = [(name, X[name]) for name in names]
    elif listed and (len(names) != n_rows or isinstance(columns, str)):
        raise ValueError(
            f"columns must be names of columns of X, which has {known[:50]}, or hold a value for "
            f"each of its {n_rows:,} rows, as books[['Author', 'Publisher']] does."
        )
    elif isinstance(columns, pd.DataFrame | Mapping):
        found = list(columns.items())
    elif hasattr(columns, "columns"):
        found = [(name, columns[name]) for name in columns.columns]
    elif hasattr(columns, "name"):
        found = [(columns.name, columns)]
    else:
        cells = as_array(columns, "columns")
        found = [(None, values) for values in cells.reshape(len(cells), -1).T]
    if len(found) > MAX_SHOWN_COLUMNS:
        raise ValueError(f"columns has {len(found)} columns; the limit is {MAX_SHOWN_COLUMNS}.")
    if wrong := [len(values) for _, values in found if len(values) != n_rows]:
        raise ValueError(f"columns has {wrong[0]:,} rows, but X has {n_rows:,}.")
    return [
        (f"Column {index}" if name is None else str(name), _typed(values))
        for index, (name, values) in enumerate(found, 1)
    ]


def _typed(values: Any) -> pd.Series:
    """Return `values` with a type that orders them, if they are numbers or dates."""
    if hasattr(values, "to_numpy") and not isinstance(values, pd.Series | pd.Index):
        # Polars gives 32-bit floats as such only through NumPy.
        values = values.to_numpy() if values.dtype.is_float() else values.to_list()
    if hasattr(values, "dtype"):
        values = as_given(pd.Series(values, dtype=object if values.dtype.kind in "OSU" else None))
    narrow = np.float16 | np.float32
    column = pd.Series([float(str(v)) if isinstance(v, narrow) else v for v in values], None, "O")
    kind = pd.api.types.infer_dtype(column[column.notna()])
    if kind in ("integer", "mixed-integer-float") and column.dropna().abs().max() > 2**53:
        return column  # as floats, its whole numbers would lose their last digits
    if kind in ("integer", "floating", "mixed-integer-float", "date", "datetime", "datetime64"):
        return column.where(column.notna(), None).convert_dtypes()
    return column


def shown(column: pd.Series) -> list[str]:
    if column.dtype.kind == "M":  # without a time, if all are at midnight
        column = column.astype(str).where(column.notna())
    return [_as_text(value).encode(errors="replace").decode().strip() for value in column]


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return ", ".join(map(str, value))
    is_huge = isinstance(value, float) and abs(value) >= 1e16  # 1e23 is not 99999999999999991611392
    return str(value) if is_huge or isinstance(value, bytes) else as_text(value, "columns")
