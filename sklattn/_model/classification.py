"""Labels in, probabilities and labels out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._model import calibration
from sklattn._model.task import Calibrated
from sklattn._runtime.ops import softmax


@dataclass(frozen=True)
class Classification(Calibrated):
    """Targets are one code per row, or for multi-label a 0/1 matrix."""

    kind: ClassVar[str] = "classification"
    classes: np.ndarray
    #: The type of a multi-label y, which its predictions get too. None for one label per row.
    indicator_dtype: str | None = None
    temperature: float = 1.0
    threshold: float = 0.5

    @classmethod
    def read(cls, y: Any, earlier: Self | None, classes: Any = None) -> tuple[Self, np.ndarray]:
        """Return the task, which is `earlier` if there is one, and the targets."""
        if isinstance(y, list | tuple) and pd.isna(np.array(y, dtype=object)).any():
            y = np.array(y, dtype=object)  # beside strings, NaN would become "nan"
        y = np.asarray(y.toarray() if sparse.issparse(y) else y)
        if pd.isna(y).any():
            raise ValueError("Input y contains NaN or None. Drop or label those rows.")
        if y.ndim == 2 and y.shape[1] > 1:
            dtype = y.dtype.str if y.dtype != object else "int64"
            task = earlier or cls(np.arange(y.shape[1]), dtype)
            return task, task._indicators(y)
        y = column_or_1d(y, warn=True)
        if y.dtype == object and pd.api.types.infer_dtype(y) in ("integer", "floating", "boolean"):
            y = np.array(y.tolist())
        if y.dtype.kind == "f":
            check_classification_targets(check_array(y, ensure_2d=False, input_name="y"))
        task = earlier or cls(_distinct(y if classes is None else np.asarray(classes)))
        if len(task.classes) < 2:
            raise ValueError("y holds only one class, and a classifier needs two or more.")
        return task, task._codes(y)

    def _codes(self, y: np.ndarray) -> np.ndarray:
        codes = pd.Index(self.classes).get_indexer(pd.Index(y))
        if (codes < 0).any():
            raise ValueError(
                f"y holds the label {y[codes < 0].tolist()[0]!r}, which is not in classes_. "
                "Name every label in the first call: partial_fit(X, y, classes=...)."
            )
        return codes.astype(np.int32)

    def _indicators(self, y: np.ndarray) -> np.ndarray:
        if not ((y == 0) | (y == 1)).all():
            raise ValueError(
                "A y of several columns must hold only 0 and 1, one column per label, "
                "as MultiLabelBinarizer gives."
            )
        if y.shape[1] != len(self.classes):
            raise ValueError(f"y has {y.shape[1]} labels, but was fitted with {len(self.classes)}.")
        return y.astype(np.float32)

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        task = replace(self, temperature=calibration.temperature(outputs, targets, weights))
        if self.indicator_dtype is None or len(targets) < ENOUGH_HELD_OUT:
            return task
        return replace(task, threshold=calibration.threshold(task.probabilities(outputs), targets))

    def recalibrated(self, before: np.ndarray, after: np.ndarray) -> Self:
        if self.indicator_dtype is None:  # a softmax ignores what a row's logits share
            before, after = (z - z.mean(axis=1, keepdims=True) for z in (before, after))
        return replace(
            self, temperature=self.temperature * float(calibration.growth(before, after))
        )

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """Return a probability for each class."""
        logits = outputs / self.temperature
        if self.indicator_dtype is None:
            return softmax(logits)
        return special.expit(logits.clip(-30, 30))

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Return one label per row, or a 0/1 matrix."""
        if self.indicator_dtype is None:
            return self.classes[probabilities.argmax(axis=1)]
        return (probabilities > self.threshold).astype(self.indicator_dtype)


def _distinct(labels: np.ndarray) -> np.ndarray:
    """Return the distinct labels, sorted if they can be compared."""
    try:
        return np.unique(labels)
    except TypeError:
        return pd.unique(labels)
