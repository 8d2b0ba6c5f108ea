"""Labels in, probabilities and labels out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special
from sklearn.utils.validation import check_consistent_length

from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._model import calibration
from sklattn._model.labels import distinct, places, read_labels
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
    #: The training rows of each class: those of one ``fit``, and of each ``partial_fit`` since.
    counts: np.ndarray | None = None

    @classmethod
    def read(
        cls, y: Any, earlier: Self | None, classes: Any = None, incremental: bool = False
    ) -> tuple[Self, np.ndarray]:
        """Return the task, which continues `earlier` if there is one, and the targets."""
        y = read_labels(y)
        if y.ndim == 2:
            dtype = y.dtype.str if y.dtype != object else "int64"
            task = earlier or cls(np.arange(y.shape[1]), dtype)
            targets = task._indicators(y)
            counts = targets.sum(axis=0, dtype=np.int64)
        else:
            named = distinct(y if classes is None else read_labels(classes, "classes"))
            task = earlier or cls(named)
            if len(task.classes) < 2:
                raise ValueError("y holds only one class, and a classifier needs two or more.")
            if classes is not None and sorted(places(named, task.classes)) != task._codes:
                raise ValueError(
                    f"`classes={classes!r}` is not the same as on the last call to partial_fit, "
                    f"which had {task.classes!r}."
                )
            targets = places(y, task.classes)
            if (targets < 0).any():
                raise ValueError(
                    f"y holds the label {y[targets < 0].tolist()[0]!r}, which is not in classes_. "
                    "Name every label in the first call: partial_fit(X, y, classes=...)."
                )
            counts = np.bincount(targets, minlength=len(task.classes))
        if incremental and task.counts is not None:
            counts = counts + task.counts
        return replace(task, counts=counts), targets

    @property
    def _codes(self) -> list[int]:
        return list(range(len(self.classes)))

    def _indicators(self, y: np.ndarray) -> np.ndarray:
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
        if self.indicator_dtype is not None:
            return (probabilities > self.threshold).astype(self.indicator_dtype)
        if len(self.classes) == 2:
            return self.classes[(probabilities[:, 1] > self.threshold).astype(int)]
        return self.classes[probabilities.argmax(axis=1)]

    def score(self, y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
        """Return the share of rows that are wholly right, for any y that `read` takes."""
        y = read_labels(y)
        check_consistent_length(y, predicted, sample_weight)
        if y.shape != predicted.shape:
            raise ValueError(f"y has the shape {y.shape}, but the predictions {predicted.shape}.")
        if y.ndim == 2:
            return float(np.average((y == predicted).all(axis=1), weights=sample_weight))
        true, kinds = places(y, self.classes), {isinstance(a[0], str) for a in (y, self.classes)}
        if len(kinds) > 1 and (true < 0).all():
            raise ValueError(f"y holds labels like {y[0]!r}, but classes_ is {self.classes!r}.")
        return float(np.average(true == places(predicted, self.classes), weights=sample_weight))
