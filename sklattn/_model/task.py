"""What a model is for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Task:
    """Turns a user's y into targets, and a model's outputs into answers.

    Its fields are saved with the model, so they are plain data and arrays.
    """

    kind: ClassVar[str]


@dataclass(frozen=True)
class Calibrated(Task):
    """A task whose answers are corrected on rows that the model did not train on."""

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """Return a copy that best maps the `outputs` of held-out rows to their `targets`."""
        raise NotImplementedError

    def recalibrated(self, before: np.ndarray, after: np.ndarray) -> Self:
        """Return the calibration for new weights, which turn the outputs `before` into `after`."""
        raise NotImplementedError

    def loss(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        """Return the rows' log loss, or their mean squared error."""
        raise NotImplementedError

    def surprise(self, loss: float) -> float:
        """Return a row's negative log likelihood at that `loss`, up to a constant."""
        return loss

    def shortfall(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the least change of `outputs` that would make each row safely right."""
        raise NotImplementedError

    def values(self, outputs: np.ndarray) -> np.ndarray:
        """Return the calibrated logits, or the predictions in the units of y."""
        raise NotImplementedError

    def readout(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a matrix and factors: the `chosen` `values` grow by outputs @ matrix * factors."""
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
    if np.ma.isMaskedArray(y):
        missing |= np.ma.getmaskarray(y)
    if np.any(missing):
        raise ValueError(
            f"Input {name} contains NaN or another missing value, the first in row "
            f"{np.argwhere(np.atleast_1d(missing))[0, 0]}. Drop those rows, or fill them in."
        )
    return values
