"""A user's labels, as an array that keeps their type."""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from sklattn._supervised.tasks.base import read_present
from sklattn._text.inputs import as_text

_BINARIZE = "sklearn.preprocessing.MultiLabelBinarizer().fit_transform(y)"
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")


def read_labels(y: Any, name: str = "y") -> np.ndarray:
    """Return one label per row, or a 0/1 matrix with a column per label."""
    if isinstance(y, list | tuple) and y and _would_become_text(y):
        y = np.fromiter(y, dtype=object, count=len(y))
    y = read_present(y, name)
    if y.ndim == 2 and y.shape[1] > 1:
        if not ((y == 0) | (y == 1)).all():
            raise ValueError(
                f"A {name} of several columns must hold only 0 and 1, one column per label, "
                f"as {_BINARIZE} gives."
            )
        return y
    y = column_or_1d(y, warn=True)
    if y.dtype == object:
        if _holds_collections(y):
            raise ValueError(
                f"{name} holds a list of labels for each row. Turn those into a 0/1 matrix with "
                f"{_BINARIZE}, or rows of 0 and 1 into one with numpy.stack(y)."
            )
        if pd.api.types.infer_dtype(y) in ("integer", "floating", "boolean"):
            y = np.array(y.tolist())
    if y.dtype.kind == "f":
        with config_context(assume_finite=False):
            check_classification_targets(check_array(y, ensure_2d=False, input_name=name))
    return y


def _would_become_text(labels: list[Any] | tuple[Any, ...]) -> bool:
    """NumPy would write a number among strings as its digits, and an enum as part of its name."""
    kinds = set(map(type, labels))
    text = {kind for kind in kinds if issubclass(kind, str | bytes)}
    return bool(text) and (text != kinds or any(issubclass(kind, Enum) for kind in kinds))


def _holds_collections(y: np.ndarray) -> bool:
    """A tuple can be a label, if all have the same length."""
    lengths = {len(label) for label in y if isinstance(label, tuple)}
    return len(lengths) > 1 or any(isinstance(label, list | set | np.ndarray) for label in y)


def distinct(labels: np.ndarray) -> np.ndarray:
    """Return the distinct labels, sorted if they can be compared."""
    try:
        return np.unique(labels)
    except TypeError:
        return pd.unique(labels)


def with_more(classes: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return `classes` with some `new` labels of the same kind."""
    are_mixed = len({isinstance(label, str) for label in (*classes, *new)}) > 1
    if are_mixed and classes.dtype != new.dtype:
        raise ValueError(
            f"y holds the new label {new.tolist()[0]!r}, but classes_ holds labels of another "
            f"type, such as {classes.tolist()[0]!r}. Give the new class a label of that type."
        )
    refuse_misspellings(new, classes)
    return distinct(np.concatenate([classes, new]))


def spelling(label: Any) -> Any:
    """Return what the spellings of one label share. pandas writes 1 as 1.0 beside a gap."""
    if isinstance(label, Enum) or not isinstance(label, str | Real):
        return label
    text = " ".join(unicodedata.normalize("NFKC", as_text(label, "y")).casefold().split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def refuse_misspellings(new: np.ndarray, known: Iterable[Any] = ()) -> None:
    """Refuse a `new` label that reads the same as another, such as "Fee " and "fee"."""
    spelled = {spelling(label): label for label in known}
    for label in new.tolist():
        if (twin := spelled.setdefault(spelling(label), label)) != label:
            raise ValueError(
                f"The labels {label!r} and {np.asarray(twin).item()!r} differ only in letter case, "
                "spaces or type. Spell them the same, or give each a name of its own."
            )


def indices(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return where each of `labels` stands in `classes`, or -1."""
    known, asked = (pd.Index(a, dtype=object, tupleize_cols=False) for a in (classes, labels))
    index = {label: code for code, label in enumerate(known)}
    return np.array([index.get(label, -1) for label in asked], dtype=np.int32)


def known_codes(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each label's class, or -1 for a new one. Refuse one that looks like a slip."""
    codes = indices(labels, classes)
    refuse_misspellings(new := distinct(labels[codes < 0]), classes)
    if len(new) and (codes < 0).all():  # one of another type may stand for "none of these"
        with_more(classes, new)
    return codes
