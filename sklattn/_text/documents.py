"""The one place where X enters: decide between text and ids, and clean either."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from sklattn._limits import MAX_VOCABULARY
from sklattn._text.words import MAX_WORD, NEWEST_RULES, RULES

Kind = Literal["text", "ids"]

_NUMBERS = ("integer", "floating", "mixed-integer-float", "complex")


@dataclass(frozen=True)
class Cutting:
    """How rows become words. A model keeps the way that it was fitted with."""

    word_rules: int = NEWEST_RULES
    #: Whether the id 0 is a category like any other, rather than padding.
    keeps_zeros: bool = False


@dataclass(frozen=True)
class Documents:
    """Rows of X: an object table of strings, or an integer table of ids.

    An id is treated as the word that spells it, so later code has one path.
    """

    cells: np.ndarray
    kind: Kind
    names: list[Any]
    cutting: Cutting = field(default_factory=Cutting)
    #: The columns of numbers and categories, if there are any.
    side: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> Documents:
        side = None if self.side is None else self.side.iloc[rows]
        return replace(self, cells=self.cells[rows], side=side)

    def words(self, limit: int | None) -> Iterator[list[str]]:
        """Yield each row's first `limit` words, the columns one after another."""
        split_words = RULES[self.cutting.word_rules].split
        for row in self.cells:
            if self.kind == "ids":
                yield [str(value) for value in row[self._places(row)[:limit]].tolist()]
            elif len(row) == 1:
                yield split_words(row[0], limit)
            else:
                yield [word for cell in row for word in split_words(cell, limit)][:limit]

    def _places(self, ids: np.ndarray) -> np.ndarray:
        return np.arange(len(ids)) if self.cutting.keeps_zeros else np.flatnonzero(ids)

    def locate(self, row: int, limit: int) -> list[tuple[int, int, int, str]]:
        """Return ``(column, start, end, spelling)`` for each of a row's words."""
        cells = self.cells[row]
        if self.kind == "ids":
            return [(0, i, i + 1, str(cells[i])) for i in self._places(cells)[:limit]]
        return [
            (column, start, end, cell[start:end])
            for column, cell in enumerate(cells)
            for start, end in RULES[self.cutting.word_rules].spans(cell, limit)
        ][:limit]

    def as_written(self, row: int, limit: int) -> tuple[str, list[tuple[int, int]]]:
        """Return a row as one string that ends with its first `limit` words, and their offsets."""
        text, spans = "", []
        for cell in filter(None, self.cells[row]):
            text += " " * bool(text)
            found = RULES[self.cutting.word_rules].spans(cell, limit + 1)
            spans += [(len(text) + start, len(text) + end) for start, end in found]
            text += cell[: (limit + 1) * MAX_WORD]
            if len(spans) > limit:
                return text[: spans[limit - 1][1]], spans[:limit]
        return text, spans

    def tokens(self, limit: int, with_column: bool = False) -> pd.DataFrame:
        """Return where each row's words stand. An empty row has one empty token."""
        names = self.names if self.names and self.kind == "text" else [None]
        records = [
            (row, names[column], spelling, start, end)
            for row in range(len(self))
            for column, start, end, spelling in self.locate(row, limit) or [(0, 0, 0, "")]
        ]
        tokens = pd.DataFrame(
            records, columns=["row", "column", "token", "start", "end"], dtype=object
        )
        tokens = tokens.astype({"row": int, "start": int, "end": int})
        return tokens if with_column or len(names) > 1 else tokens.drop(columns="column")

    def with_cutting(self, cutting: Cutting) -> Documents:
        """Return these rows, to be cut into words in that way."""
        return Documents(self.cells, self.kind, self.names, cutting, self.side)

    def cut_like(self, other: Documents) -> Documents:
        """Return these rows, to be cut into words by the rules of `other`."""
        return self.with_cutting(Cutting(other.cutting.word_rules))

    def joined(self) -> list[str]:
        """Return one string per row."""
        if self.kind == "ids":
            return [" ".join(words) for words in self.words(None)]
        return [" ".join(filter(None, row)) for row in self.cells]


def read_documents(X: Any, *, kind: Kind | None = None, name: str = "X") -> Documents:
    """Read X as text or as ids. `kind` is what a fitted estimator expects."""
    if type(X) is list and kind != "ids" and set(map(type, X)) == {str}:  # as a server gives it
        return Documents(np.array(X, dtype=object)[:, None], "text", [0])
    cells = as_array(X, name)
    names = list(getattr(X, "columns", range(cells.shape[1] if cells.ndim == 2 else 1)))
    numeric = is_numeric(cells, skip_missing=kind == "ids")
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
    _refuse_objects(cells.reshape(len(cells), -1), name)
    texts = np.empty(cells.size, dtype=object)
    texts[:] = [as_text(cell, name) for cell in cells.ravel()]
    return Documents(texts.reshape(len(cells), -1), "text", names)


def read_input(estimator: BaseEstimator, X: Any, *, reset: bool) -> Documents:
    """Read X for an estimator, and record or check its kind and its columns."""
    documents = read_documents(X, kind=None if reset else estimator._input_kind)
    check_columns(estimator, X, documents.names, documents.cells, reset=reset)
    return cut_for(estimator, documents, reset=reset)


def cut_for(estimator: BaseEstimator, documents: Documents, *, reset: bool) -> Documents:
    """Return `documents`, to be cut into words as the estimator does or is about to."""
    if not reset:
        return documents.with_cutting(estimator._cutting)
    estimator._input_kind = documents.kind
    keeps_zeros = documents.kind == "ids" and not _is_padded(documents.cells)
    return documents.with_cutting(Cutting(keeps_zeros=keeps_zeros))


def check_columns(
    estimator: BaseEstimator, X: Any, names: list[Any], cells: np.ndarray, *, reset: bool
) -> None:
    """Record or check the number and the `names` of the columns of X, which holds `cells`."""
    # A single column may come with or without a name, in fit and after it.
    named = hasattr(X, "columns") and len(X.columns) > 0
    single = not reset and cells.shape[1] == estimator.n_features_in_ == 1
    if single and not (named and hasattr(estimator, "feature_names_in_")):
        return
    if named and not isinstance(X, pd.DataFrame):  # scikit-learn 1.6 misses a polars table's names
        X = pd.DataFrame(columns=names)
    validate_data(estimator, X if named else cells, reset=reset, skip_check_array=True)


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


def is_numeric(cells: np.ndarray, skip_missing: bool) -> bool:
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
        raise ValueError(
            f"{name} holds the id {int(ids.max())}; the limit is {MAX_VOCABULARY - 1:,}."
        )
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
