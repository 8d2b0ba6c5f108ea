"""Labels in, probabilities and labels out."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special
from sklearn.utils.validation import check_consistent_length

from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._nn.numpy.ops import softmax
from sklattn._supervised.tasks import calibration
from sklattn._supervised.tasks.base import Calibrated, are_positions, match_columns
from sklattn._supervised.tasks.labels import (
    distinct,
    indices,
    read_labels,
    refuse_misspellings,
    with_more,
)

_ADD_LABELS = "To add a label, use update(X, y)."
#: A correction overcomes a shift up to this size. A class that weighs less is not to be predicted.
_MAX_OVERCOME = 5.0


@dataclass(frozen=True)
class Classification(Calibrated):
    """Targets are one code per row, or for multi-label a 0/1 matrix."""

    kind: ClassVar[str] = "classification"
    classes: np.ndarray
    #: The type of a multi-label y, which its predictions get too. None for one label per row.
    indicator_dtype: str | None = None
    temperature: float = 1.0
    #: For several labels a row, it may be one for each.
    threshold: Any = 0.5
    #: The weight of each class's rows: those of one ``fit``, and of each ``partial_fit`` since.
    counts: np.ndarray | None = None
    #: The column names of a multi-label y, if it had any.
    names: list[str] | None = None
    #: What ``class_weight`` adds to each calibrated logit. Training and calibration go without it.
    shift: np.ndarray | None = None
    #: The type of a y that gave one class for each row as a row of 0 and 1.
    one_hot_dtype: str | None = None

    @classmethod
    def read(
        cls,
        y: Any,
        earlier: Self | None,
        weights: Any = None,
        classes: Any = None,
        adds_classes: bool = True,
    ) -> tuple[Self, np.ndarray]:
        """Return the task, which continues `earlier` if there is one, and the targets.

        With `adds_classes`, y may hold new labels.
        """
        y, names = match_columns(y, read_labels(y), earlier._names_for(y) if earlier else None)
        weights = np.ones(len(y)) if weights is None else weights
        check_consistent_length(y, weights)
        if earlier and (y.ndim == 2) != earlier.has_columns:
            fitted = "a row of 0 and 1" if y.ndim == 1 else "one label"
            raise ValueError(f"This model was fitted with {fitted} for each row, unlike this y.")
        if y.ndim == 2:
            is_one_hot = (y[weights > 0].sum(axis=1) == 1).all()
            task = cls._read_indicators(y, names, earlier, not adds_classes)
            if is_one_hot and not earlier:
                task = replace(task, indicator_dtype=None, one_hot_dtype=task.indicator_dtype)
            if task.one_hot_dtype and not is_one_hot:
                raise ValueError(
                    "This model has learned classes, as each of its rows had exactly one label, "
                    "and this y has rows with none or several. Make a new fit that has such rows."
                )
            return task, y.argmax(axis=1).astype(np.int32) if task.one_hot_dtype else y.astype("f4")
        task = cls._read_classes(y[weights > 0], earlier, classes, not adds_classes)
        return task, indices(y, task.classes)

    @property
    def has_columns(self) -> bool:
        """Whether y and the predictions have a column for each class or tag."""
        return bool(self.indicator_dtype or self.one_hot_dtype)

    def _names_for(self, y: Any) -> list[str] | None:
        """Return the tags' names. If they have none, a y with new ones calls them by position."""
        if self.names or len(getattr(y, "columns", ())) <= len(self.classes):
            return self.names
        return list(map(str, self._codes))

    def require_same_outputs(self, earlier: Self, targets: Any, weights: np.ndarray) -> None:
        is_new = np.ones(len(self.classes), dtype=bool)
        is_new[self.codes_of(earlier)] = False
        names = np.array(self.names or self.classes)
        causes = [f"has the new {names[is_new][:10].tolist()}"] if is_new.any() else []
        if targets.ndim == 1 and len(absent := np.delete(names, targets[weights > 0])):
            causes.append(f"lacks {absent[:10].tolist()}")
        if causes:
            raise ValueError(
                f"With warm_start=True, y must have the model's classes, but it "
                f"{' and '.join(causes)}. To learn from some rows or to add a class, use "
                "update(X, y). To remove or merge classes, make a new fit with warm_start=False."
            )

    def with_counts(self, targets: np.ndarray, weights: np.ndarray, keeps_earlier: bool) -> Self:
        """Return a copy that knows the weight of each class among these rows."""
        if targets.ndim == 2:
            counts = weights @ targets
        else:
            counts = np.bincount(targets, weights, len(self.classes))
        if keeps_earlier and self.counts is not None:
            counts = counts + self.counts
        return replace(self, counts=counts)

    @classmethod
    def _read_classes(cls, y: np.ndarray, earlier: Self | None, classes: Any, fixed: bool) -> Self:
        named = distinct(y if classes is None else read_labels(classes, "classes"))
        if earlier is None:
            refuse_misspellings(named)
        task = earlier or cls(named)
        if len(task.classes) < 2:
            raise ValueError("y holds only one class, and a classifier needs two or more.")
        if classes is not None and sorted(indices(named, task.classes)) != task._codes:
            raise ValueError(
                f"`classes={classes!r}` is not the same as on the last call to partial_fit, "
                f"which had {task.classes!r}. {_ADD_LABELS}"
            )
        new = y[indices(y, task.classes) < 0]
        if len(new) and fixed:
            raise ValueError(
                f"y holds the label {new.tolist()[0]!r}, which is not in classes_. {_ADD_LABELS} "
                "Or name every label in the first call: partial_fit(X, y, classes=...)."
            )
        if not len(new):
            return task
        task._require_room_for(new.tolist()[0])
        grown = replace(task, classes=with_more(task.classes, distinct(new)))
        return grown._widened_from(task)

    def _require_room_for(self, label: Any) -> None:
        if len(self.classes) == 2 and self.indicator_dtype is None and self.threshold != 0.5:
            raise ValueError(
                f"y holds a third class, {label!r}, but threshold_={self.threshold} can only "
                "choose between two. Set it back to 0.5 first."
            )

    def _widened_from(self, earlier: Self) -> Self:
        """Give the classes that `earlier` lacks a count and a shift of 0."""
        counts, shift = (
            own if own is None else np.bincount(self.codes_of(earlier), own, len(self.classes))
            for own in (earlier.counts, earlier.shift)
        )
        return replace(self, counts=counts, shift=shift)

    @classmethod
    def _read_indicators(
        cls, y: np.ndarray, names: list[str] | None, earlier: Self | None, fixed: bool
    ) -> Self:
        classes = np.arange(y.shape[1])
        task = earlier or cls(classes, y.dtype.str if y.dtype != object else "int64", names=names)
        problem = f"y has {y.shape[1]} labels, but was fitted with {len(task.classes)}."
        if y.shape[1] == len(task.classes):
            return task
        if y.shape[1] < len(task.classes):
            raise ValueError(problem)
        if fixed:
            raise ValueError(f"{problem} {_ADD_LABELS}")
        if np.ndim(task.threshold):
            added = np.full(y.shape[1] - len(task.classes), np.max(task.threshold))
            task = replace(task, threshold=np.append(task.threshold, added))
        if not names or len(names) != y.shape[1] or are_positions(names):
            raise ValueError(
                f"{problem} Without names, nothing tells which are new. Pass y as a DataFrame "
                f"with the columns {(task.names or task._codes)[:50]}, and a name for each new one."
            )
        task._require_room_for(names[-1])
        return replace(task, classes=classes, names=names)._widened_from(task)

    @property
    def _codes(self) -> list[int]:
        return list(range(len(self.classes)))

    def conversion(self, earlier: Self) -> tuple[np.ndarray, np.ndarray] | None:
        """A new class starts below the mean of the others, and a new label as unlikely."""
        if len(self.classes) == len(earlier.classes):
            return None
        matrix = (self.codes_of(earlier)[:, None] == np.arange(len(self.classes))).astype(float)
        new = ~matrix.any(axis=0)
        if self.indicator_dtype is None:
            matrix[:, new] = 1 / len(matrix)
        first_logit = -1.0 if self.indicator_dtype is None else -3.0
        return matrix, np.where(new, self.temperature * first_logit, 0)

    def codes_of(self, earlier: Self) -> np.ndarray:
        """Return where the classes of an `earlier` task stand in this one."""
        if self.indicator_dtype is not None:
            return np.arange(len(earlier.classes))
        return indices(earlier.classes, self.classes)

    def index(self, target: Any) -> int | None:
        """Return the class that ``explain`` is asked about, or None for the predicted one."""
        asked = np.fromiter([target], dtype=object)
        if isinstance(target, Hashable) and (code := indices(asked, self.classes)[0]) >= 0:
            return int(code)
        if isinstance(target, str) and target in (self.names or ()):
            return (self.names or []).index(target)
        if isinstance(target, str) and target == "predicted":
            return None
        known = self.names or self.classes
        raise ValueError(f'target={target!r} is neither "predicted" nor one of {known!r}.')

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        several = self.indicator_dtype is not None
        # An SVM's margins know nothing of doubt, so they may need more than the usual range.
        temperature = calibration.temperature(outputs, targets, weights, several, widest=1.7)
        task = replace(self, temperature=temperature)
        # A teacher's probabilities go with the teacher's threshold.
        if not several or len(targets) < ENOUGH_HELD_OUT or (targets % 1).any():
            return task
        counts = weights @ targets if self.counts is None else self.counts
        probabilities = replace(task, shift=None).probabilities(outputs)
        found = calibration.thresholds(probabilities, targets, weights, counts)
        return replace(task, threshold=found)

    def targets_of(self, y: Any, documents: Any) -> np.ndarray:
        task, targets = self.read(y, self)
        if len(task.classes) > len(self.classes):
            new = np.delete(task.names or task.classes, task.codes_of(self))
            raise ValueError(f"y lacks its labels {new[:10].tolist()}. Drop the rows with those.")
        return targets

    def loss(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        several = self.indicator_dtype is not None
        return calibration.log_loss(outputs / self.temperature, targets, weights, several)

    def residuals(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self.shift is not None:
            outputs = outputs + self.temperature * self.shift.clip(-_MAX_OVERCOME, _MAX_OVERCOME)
        if self.indicator_dtype is not None:
            signs = 2 * targets - 1
            return signs * np.maximum(2 * self.temperature - signs * outputs, 0)
        margin = (1 + 1.5 * np.log(len(self.classes))) * self.temperature  # more for more rivals
        right = np.arange(len(targets)), targets
        excess = outputs - outputs[right][:, None] + margin
        excess[right] = 0
        rise = excess.max(axis=1) / 2  # the right class and its rivals go half way each
        change = -np.maximum(excess - rise[:, None], 0)
        change[right] = rise
        return change

    def values(self, outputs: np.ndarray) -> np.ndarray:
        """One label's logits are centred, as a softmax ignores what they share."""
        shared = outputs.mean(axis=1, keepdims=True) if self.indicator_dtype is None else 0
        return (outputs - shared) / self.temperature

    def intercept(self, bias: np.ndarray) -> np.ndarray:
        return super().intercept(bias) + (0 if self.shift is None else self.shift)

    @property
    def centres_outputs(self) -> bool:
        return self.indicator_dtype is None

    def slopes(self) -> np.ndarray:
        return np.full(len(self.classes), 1 / self.temperature)

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        logits = outputs / self.temperature + (0 if self.shift is None else self.shift)
        if self.indicator_dtype is None:
            return softmax(logits)
        return special.expit(logits.clip(-30, 30))

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Return one label per row, or a 0/1 matrix."""
        if self.indicator_dtype is not None:
            return (probabilities > self.threshold).astype(self.indicator_dtype)
        if self.one_hot_dtype:
            codes = self.first_choice(probabilities)
            return np.eye(len(self.classes), dtype=self.one_hot_dtype)[codes]
        return self.classes[self.first_choice(probabilities)]

    def first_choice(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the code of each row's predicted class, or of its likeliest label."""
        if len(self.classes) == 2 and self.indicator_dtype is None:
            return (probabilities[:, 1] > self.threshold).astype(int)
        return probabilities.argmax(axis=1)

    def score(self, y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
        """Return the share of rows that are wholly right, for any y that `read` takes."""
        y, _ = match_columns(y, read_labels(y), self.names)
        check_consistent_length(y, predicted, sample_weight)
        if y.shape != predicted.shape:
            raise ValueError(f"y has the shape {y.shape}, but the predictions {predicted.shape}.")
        if y.ndim == 2:
            return float(np.average((y == predicted).all(axis=1), weights=sample_weight))
        true, kinds = indices(y, self.classes), {isinstance(a[0], str) for a in (y, self.classes)}
        if len(kinds) > 1 and (true < 0).all():
            raise ValueError(f"y holds labels like {y[0]!r}, but classes_ is {self.classes!r}.")
        return float(np.average(true == indices(predicted, self.classes), weights=sample_weight))
