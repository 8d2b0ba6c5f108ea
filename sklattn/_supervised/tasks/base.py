"""What the supervised tasks provide, and how a y is read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from sklattn._model.task import Task


@dataclass(frozen=True)
class Calibrated(Task):
    """A task whose answers are corrected on rows that the model did not train on."""

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """Return a copy that best maps the `outputs` of held-out rows to their `targets`."""
        raise NotImplementedError

    def loss(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        """Return the rows' log loss, or their mean squared error."""
        raise NotImplementedError

    def neg_log_likelihood(self, loss: float) -> float:
        """Return a row's negative log likelihood at that `loss`, up to a constant."""
        return loss

    def residuals(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the least change of `outputs` that would make each row safely right."""
        raise NotImplementedError

    def values(self, outputs: np.ndarray) -> np.ndarray:
        """Return the calibrated logits, or the predictions in the units of y."""
        raise NotImplementedError

    def intercept(self, bias: np.ndarray) -> np.ndarray:
        """Return the part of each logit or prediction that no word and no column accounts for."""
        return self.values(bias[None])[0]

    @property
    def centres_outputs(self) -> bool:
        """Whether `values` takes the mean of a row's outputs from each of them."""
        return False

    def slopes(self) -> np.ndarray:
        """Return by how much each of `values` grows with its output, once that is centred."""
        raise NotImplementedError

    def conversion(self, earlier: Self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the matrix and the shift that turn `earlier` outputs into this task's.

        Return None if they need no change.
        """
        raise NotImplementedError


def read_present(y: Any, name: str = "y") -> np.ndarray:
    """Return y as an array, and refuse a missing value of any type."""
    try:
        values = np.asarray(y.toarray() if sparse.issparse(y) else y)
    except ValueError:  # rows of different lengths
        values = np.fromiter(y, dtype=object)
    # Beside strings, NaN has become "nan".
    missing = pd.isna(np.array(y, dtype=object) if values.dtype.kind in "SU" else values)
    if values.dtype.kind in "SUO":  # an empty cell of a spreadsheet
        blank = [isinstance(v, str | bytes) and not v.strip() for v in values.ravel().tolist()]
        missing = missing | np.reshape(blank, values.shape).astype(bool)
    if np.ma.isMaskedArray(y):
        missing |= np.ma.getmaskarray(y)
    if np.any(missing):
        raise ValueError(
            f"Input {name} contains NaN, an empty string or another missing value, the first in "
            f"row {np.argwhere(np.atleast_1d(missing))[0, 0]}. Drop those rows, or fill them in."
        )
    return values


def match_columns(
    y: Any, values: np.ndarray, known: list[str] | None
) -> tuple[np.ndarray, list[str] | None]:
    """Return the `values` of y with the `known` columns first and in order, and all their names.

    Columns without names, in y or in the first fit, are matched by position.
    """
    names = list(map(str, getattr(y, "columns", ())))
    if values.ndim != 2 or len(names) < 2:
        return values, known
    if len(set(names)) < len(names):
        raise ValueError(f"y has two columns of the same name: {names[:50]}.")
    if known is None:
        return values, names
    if missing := [name for name in known if name not in names]:
        if are_positions(names) or are_positions(known):
            return values, known
        raise ValueError(
            f"y lacks the columns {missing[:50]}, which the model was fitted with. Its columns "
            f"are {names[:50]}."
        )
    order = list(dict.fromkeys(known + names))
    return values[:, pd.Index(names).get_indexer(order)], order


def are_positions(names: list[str]) -> bool:
    """Return whether `names` are those that a DataFrame gets if it is given none."""
    return names == list(map(str, range(len(names))))
