"""Part a table's side columns from its text."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from sklattn._limits import MAX_SIDE_COLUMNS
from sklattn._text.documents import (
    Documents,
    as_array,
    check_columns,
    cut_for,
    is_numeric,
    read_documents,
    read_input,
)


def read_table(estimator: BaseEstimator, X: Any, *, reset: bool) -> Documents:
    """Read X like `read_input`, for an estimator that may have ``side_columns``."""
    if reset:
        estimator._side_places = side_places(estimator.side_columns, X)
    if not estimator._side_places:
        return read_input(estimator, X, reset=reset)
    table = _as_frame(X)
    check_columns(estimator, X, list(table.columns), table.iloc[:1].to_numpy(), reset=reset)
    documents = split_table(table, estimator._side_places, None if reset else estimator._input_kind)
    return cut_for(estimator, documents, reset=reset)


def read_more(estimator: BaseEstimator, X: Any, like: Documents, name: str) -> Documents | None:
    """Read further rows, if there are any, for a fit that has just read the rows `like`."""
    shape = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    if shape[:1] == (0,):
        return None
    try:
        if estimator._side_places:
            table = _as_frame(X)
            check_columns(estimator, X, list(table.columns), table[:1].to_numpy(), reset=False)
            more = split_table(table, estimator._side_places, like.kind)
        else:
            more = read_documents(X, kind=like.kind, name=name)
            check_columns(estimator, X, more.names, more.cells, reset=False)
    except ValueError as error:
        raise ValueError(f"{name} must hold rows like those of X. {error}") from None
    return more.with_cutting(like.cutting)


def split_table(X: Any, places: list[int], kind: Any) -> Documents:
    """Return the rows of X, of whose columns those at `places` are not text."""
    table = _as_frame(X)
    text = table.iloc[:, np.setdiff1d(np.arange(table.shape[1]), places)]
    documents = Documents(np.empty((len(table), 0), dtype=object), "text", [])
    if text.shape[1]:
        documents = read_documents(text, kind=kind)
    return replace(documents, side=table.iloc[:, places].reset_index(drop=True))


def side_places(asked: Any, X: Any) -> list[int]:
    """Return the positions of the columns that are `asked` for by name or by position.

    If none is, and X is a matrix of real numbers that cannot be ids, that is all of them.
    """
    asked = [asked] if isinstance(asked, str | Integral) else [] if asked is None else list(asked)
    if asked:
        names = list(_as_frame(X).columns)
        places = sorted({_place(column, names) for column in asked})
    else:
        cells = as_array(X, "X")
        places = list(range(cells.shape[1])) if _has_fractions(cells) else []
    if len(places) > MAX_SIDE_COLUMNS:
        raise ValueError(
            f"X has {len(places):,} side columns of numbers or categories, and the limit is "
            f"{MAX_SIDE_COLUMNS:,}. If they come from a vectorizer, pass the raw text instead."
        )
    return places


def _place(column: Any, names: list[Any]) -> int:
    if isinstance(column, str) and names.count(column) == 1:
        return names.index(column)
    is_number = isinstance(column, Integral) and not isinstance(column, bool)
    if is_number and -len(names) <= column < len(names):
        return int(column) % len(names)
    raise ValueError(
        f"side_columns holds {column!r}, which is neither the name nor the position of one "
        f"column of X. Its columns are {names[:50]}."
    )


def _has_fractions(cells: np.ndarray) -> bool:
    if cells.ndim != 2 or cells.dtype.kind not in "fO" or not is_numeric(cells, True):
        return False
    values = cells[pd.notna(cells)]
    if pd.api.types.infer_dtype(values) == "complex":
        return False
    return bool((values.astype(np.float64).round() != values).any())


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    cells = as_array(X, "X")
    if cells.ndim == 1:
        raise ValueError(
            "X is one column, but this estimator has side columns. Pass a table of them and the "
            "text, such as a DataFrame. Reshape your data with reshape(1, -1) if it is one row."
        )
    return pd.DataFrame(cells, columns=getattr(X, "columns", None)).infer_objects()
