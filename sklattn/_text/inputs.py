"""The one place where X enters: it becomes text, token ids or side columns here."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Number
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from sklattn._limits import MAX_SIDE_COLUMNS, MAX_VOCABULARY
from sklattn._text.documents import Documents, Kind, Tokenization

_NUMBERS = ("integer", "floating", "mixed-integer-float", "complex")
#: The names of `TextTokenizer`'s output, alone or after a ColumnTransformer's prefix.
_TOKEN_COLUMN = re.compile(r"(.*__)?token\d+")


def read_documents(
    X: Any, *, kind: Kind | None = None, name: str = "X", side_indices: Sequence[int] = ()
) -> Documents:
    """Read X as text or as ids. `kind` is what a fitted estimator expects."""
    return _Table.of(X, name).documents(kind, side_indices)


def read_input(estimator: BaseEstimator, X: Any, *, reset: bool) -> Documents:
    """Read X for an estimator, and record or check its kind and its columns."""
    table = _Table.of(X, "X")
    if not reset:
        return _read_like_before(estimator, table).with_tokenization(estimator._tokenization)
    if hasattr(estimator, "side_columns"):
        estimator._side_places = table.side_indices(estimator.side_columns)
    elif len(named := table.named_numbers()) == len(table.names):
        raise ValueError(
            f"X holds only named columns of numbers, such as {table.names[named[0]]!r}, and "
            f"{type(estimator).__name__} reads text. Pass raw text, or if these are token ids, "
            "pass them without names: X.to_numpy()."
        )
    documents = table.documents(None, getattr(estimator, "_side_places", ()))
    table.check_columns(estimator, reset=True)
    estimator._input_kind = documents.kind
    keeps_zeros = documents.kind == "ids" and not _is_padded(documents.cells)
    return documents.with_tokenization(Tokenization(keeps_zeros=keeps_zeros))


def read_more(estimator: BaseEstimator, X: Any, like: Documents, name: str) -> Documents | None:
    """Read further rows, if there are any, for a fit that has just read the rows `like`."""
    shape = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    if shape[:1] == (0,):
        return None
    try:
        return _read_like_before(estimator, _Table.of(X, name)).with_tokenization(like.tokenization)
    except ValueError as error:
        raise ValueError(f"{name} must hold rows like those of X. {error}") from None


def _read_like_before(estimator: BaseEstimator, table: "_Table") -> Documents:
    """Read `table` as the estimator read its first X, whatever values it holds."""
    if side_indices := getattr(estimator, "_side_places", ()):
        table.require_columns()
        table.check_columns(estimator, reset=False)
        return table.documents(estimator._input_kind, side_indices)
    documents = table.documents(estimator._input_kind, ())  # its errors are the more telling
    table.check_columns(estimator, reset=False)
    return documents


@dataclass(frozen=True)
class _Table:
    """X as it was `given`, and as an array of `cells`. `name` is what errors call it."""

    given: Any
    name: str
    cells: np.ndarray
    names: list[Any]

    @classmethod
    def of(cls, X: Any, name: str) -> "_Table":
        cells = as_array(X, name)
        names = list(getattr(X, "columns", range(cells.shape[1] if cells.ndim == 2 else 1)))
        return cls(X, name, cells, names)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The columns, each with a type of its own."""
        if isinstance(self.given, pd.DataFrame):
            return self.given
        return pd.DataFrame(self.cells, columns=pd.Index(self.names, object)).infer_objects()

    def require_columns(self) -> None:
        if self.cells.ndim == 1:
            raise ValueError(
                "X is one column, but this estimator has side columns. Pass a table of them and "
                "the text, such as a DataFrame. Reshape your data with reshape(1, -1) if it is "
                "one row."
            )

    def documents(self, kind: Kind | None, side_indices: Sequence[int]) -> Documents:
        """Return the rows, of whose columns those at `side_indices` are not text."""
        if not side_indices:
            return _text_or_ids(self.cells, self.names, kind, self.name)
        self.require_columns()
        side = self.frame.iloc[:, list(side_indices)].reset_index(drop=True)
        others = np.setdiff1d(np.arange(len(self.names)), side_indices)
        if not len(others):
            return Documents(np.empty((len(side), 0), dtype=object), "text", [], side=side)
        text = _text_or_ids(self.cells[:, others], [self.names[i] for i in others], kind, self.name)
        return Documents(text.cells, text.kind, text.names, side=side)

    def named_numbers(self) -> list[int]:
        """Return the positions of the columns that have a name and hold numbers or booleans."""
        named = (i for i, name in enumerate(self.names) if isinstance(name, str))
        not_tokens = (i for i in named if not _TOKEN_COLUMN.fullmatch(self.names[i]))
        return [i for i in not_tokens if _holds_numbers(self.frame.iloc[:, i])]

    def side_indices(self, asked: Any) -> list[int]:
        """Return the positions of the columns that are `asked` for, and of those of numbers."""
        if asked := listed_columns(asked):
            self.require_columns()
        indices = {column_index(column, self.names) for column in asked}
        indices.update(self.named_numbers())
        if self.cells.ndim == 2 and _has_fractions(np.delete(self.cells, list(indices), axis=1)):
            indices = set(range(len(self.names)))  # a matrix that cannot be token ids
        if len(indices) > MAX_SIDE_COLUMNS:
            raise ValueError(
                f"X has {len(indices):,} side columns of numbers or categories, and the limit is "
                f"{MAX_SIDE_COLUMNS:,}. If they come from a vectorizer, pass the raw text instead."
            )
        return sorted(indices)

    def check_columns(self, estimator: BaseEstimator, *, reset: bool) -> None:
        """Record or check the number and the names of the columns."""
        X, is_named = self.given, hasattr(self.given, "columns")
        # A single column may come with or without a name, in fit and after it.
        is_single = not reset and len(self.names) == estimator.n_features_in_ == 1
        if is_single and not (is_named and hasattr(estimator, "feature_names_in_")):
            return
        if not is_named:
            X = self.cells.reshape(len(self.cells), -1)
        elif not isinstance(X, pd.DataFrame):  # scikit-learn 1.6 misses a polars table's names
            X = pd.DataFrame(columns=self.names)
        validate_data(estimator, X, reset=reset, skip_check_array=True)


def listed_columns(asked: Any) -> list[Any]:
    if asked is None:
        return []
    return [asked] if isinstance(asked, str | Integral) else list(asked)


def column_index(column: Any, names: list[Any]) -> int:
    """Return where an entry of ``side_columns`` stands among the columns with those `names`."""
    if isinstance(column, str) and names.count(column) == 1:
        return names.index(column)
    is_number = isinstance(column, Integral) and not isinstance(column, bool)
    if is_number and -len(names) <= column < len(names):
        return int(column) % len(names)
    raise ValueError(
        f"side_columns holds {column!r}, which is neither the name nor the position of one "
        f"column of X. Its columns are {names[:50]}."
    )


def _holds_numbers(column: pd.Series) -> bool:
    """An empty column holds none, though pandas gives it the type float."""
    kind = pd.api.types.infer_dtype(column.dropna())
    return column.notna().any() and kind in (*_NUMBERS, "decimal", "boolean")


def _has_fractions(cells: np.ndarray) -> bool:
    if cells.dtype.kind not in "fO" or not _is_numeric(cells, skip_missing=True):
        return False
    values = cells[pd.notna(cells)]
    if pd.api.types.infer_dtype(values) == "complex":
        return False
    return bool((values.astype(np.float64).round() != values).any())


def _text_or_ids(cells: np.ndarray, names: list[Any], kind: Kind | None, name: str) -> Documents:
    table = cells.reshape(len(cells), -1)
    if kind != "ids" and cells.dtype == object and set(map(type, cells.flat)) == {str}:
        return Documents(table.copy(), "text", names)  # the usual case, which a server waits for
    numeric = _is_numeric(cells, skip_missing=kind == "ids")
    if numeric and kind == "text":
        # A batch in which every title is a year, or missing, is typed as numbers.
        is_matrix = cells.ndim == 2 and not isinstance(names[0], str)
        if is_matrix and not pd.isna(cells).all():
            raise ValueError(f"{name} is a matrix of numbers, but text is expected here.")
    elif numeric:
        return Documents(_as_ids(cells, name), "ids", names)
    elif kind == "ids":
        raise ValueError(
            f"{name} holds text, but the estimator was fitted on token ids. "
            "Encode the text as in fit, or fit again on text."
        )
    _refuse_objects(table, name)
    texts = np.empty(cells.size, dtype=object)
    texts[:] = [as_text(cell, name) for cell in cells.ravel()]
    return Documents(texts.reshape(table.shape), "text", names)


def _is_padded(ids: np.ndarray) -> bool:
    """Return whether the zeros all stand on the right of their rows, or all on the left."""
    steps = np.diff((ids > 0).astype(np.int8), axis=1)
    return not ((steps > 0).any() and (steps < 0).any())


def declare_input_tags(tags: Any) -> Any:
    """Tell scikit-learn that X is text or a matrix of non-negative ids, with or without gaps."""
    tags.input_tags.allow_nan = True
    tags.input_tags.string = True
    tags.input_tags.categorical = True
    tags.input_tags.positive_only = True
    return tags


def as_array(X: Any, name: str) -> np.ndarray:
    """Return X as an array of one or two dimensions, or say what to pass instead."""
    if sparse.issparse(X):
        raise TypeError(
            f"{name} is a sparse matrix, such as TF-IDF gives. sklattn reads the words "
            "in order: pass the raw text, and remove the vectorizer from the pipeline."
        )
    if isinstance(X, str | bytes):
        raise ValueError(f"{name} is a single string. Pass a list of texts: [text].")
    if isinstance(X, Iterator | Set | Mapping):
        raise TypeError(
            f"{name} is a {type(X).__name__}, which has no rows to index. "
            f"Pass a list, such as list({name}), or a DataFrame."
        )
    if isinstance(X, pd.DataFrame) and any(map(_is_narrow_float, X.dtypes)):
        X = pd.concat([as_given(column) for _, column in X.items()], axis=1)
    # Without dtype=object, NumPy would pad every string to the longest one.
    cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if np.ma.isMaskedArray(X):
        cells = np.where(np.ma.getmaskarray(X), np.array(np.nan, dtype=object), cells)
    if cells.ndim not in (1, 2):
        raise ValueError(
            f"{name} must be a sequence of texts, a table of text columns or a matrix "
            f"of token ids; got {type(X).__name__} with {cells.ndim} dimensions."
        )
    if len(cells) == 0:
        raise ValueError(f"{name} has no rows, while a minimum of 1 is required.")
    if cells.size == 0:
        check_array(cells)  # raises scikit-learn's usual message about no columns
    return cells


def as_given(column: pd.Series) -> pd.Series:
    """Return `column` with 32-bit floats as they print: 0.18, and not 0.18000000715255737."""
    if not _is_narrow_float(column.dtype):
        return column
    values = column.to_numpy(getattr(column.dtype, "numpy_dtype", column.dtype), na_value=np.nan)
    return pd.Series(values.astype(str).astype(np.float64), column.index, name=column.name)


def _is_narrow_float(dtype: Any) -> bool:
    return dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8


def _is_numeric(cells: np.ndarray, skip_missing: bool) -> bool:
    if cells.dtype != object:
        return cells.dtype.kind in "iufc"
    return pd.api.types.infer_dtype(cells.ravel(), skipna=skip_missing) in _NUMBERS


def _as_ids(cells: np.ndarray, name: str) -> np.ndarray:
    if cells.ndim == 1:
        raise ValueError(
            f"{name} is one column of numbers or missing values. Token ids need one row "
            "per text: Reshape your data with reshape(1, -1) for a single text. To read "
            "numbers as text, convert them with astype(str)."
        )
    if cells.dtype.kind in "fO":  # a missing id is padding
        cells = np.where(pd.isna(cells), 0, cells)
    with config_context(assume_finite=False):
        ids = check_array(cells, input_name=name)
    advice = (
        "Token ids are whole numbers from 0 (padding). Pass raw text, and give a classifier or "
        "a regressor other numbers as side_columns."
    )
    if ids.min() < 0:
        raise ValueError(f"Negative values in data passed as {name}. {advice}")
    if ids.dtype.kind == "f" and (ids % 1).any():
        raise ValueError(f"{name} holds fractional values. {advice}")
    if ids.max() >= MAX_VOCABULARY:
        limit = MAX_VOCABULARY - 1
        raise ValueError(f"{name} holds the id {int(ids.max())}; the limit is {limit:,}.")
    return ids.astype(np.int32)


def _refuse_objects(table: np.ndarray, name: str) -> None:
    """Refuse records and other objects, which would be read as their ``repr``.

    In a table of several columns, an odd one among other values passes as it prints.
    """
    for column in table.T if table.dtype.kind in "OV" else ():
        objects = [cell for cell in column if type(cell) is not str and _has_no_text(cell)]
        if objects and (table.shape[1] == 1 or 2 * len(objects) >= pd.notna(column).sum()):
            raise TypeError(
                f"{name} holds objects of type {type(objects[0]).__name__}, not text. Pass "
                f"records as a table of their text fields: pandas.DataFrame({name})[['text']]."
            )


def _has_no_text(cell: Any) -> bool:
    if isinstance(cell, Mapping | Set | np.void):
        return True
    others = (Number, list, tuple)  # a list gets its own advice
    has_own_text = type(cell).__str__ is not object.__str__ or isinstance(cell, others)
    return not (has_own_text or cell is None or cell is pd.NA)


def as_text(cell: Any, name: str) -> str:
    """Return one cell as text. A missing value is empty."""
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, bytes | bytearray):
        raise TypeError(f"{name} holds bytes. Decode them first, as in value.decode('utf-8').")
    if isinstance(cell, list | tuple | np.ndarray):
        raise ValueError(
            f"{name} holds lists of different lengths. Join lists of words with "
            "' '.join, or pad lists of token ids with 0."
        )
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))  # pandas turns 1984 into 1984.0 beside a missing value
    return str(cell)
