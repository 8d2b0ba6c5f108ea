"""Ask any fitted model for its answers, as targets for a student."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, is_classifier, is_clusterer, is_regressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from sklattn._embeddings.encoder.loading import Encoder
from sklattn._limits import MAX_DISTILLED_WIDTH
from sklattn._pipelines import steps_of
from sklattn._process import shows_bars
from sklattn._supervised.tasks.classification import Classification
from sklattn._supervised.tasks.labels import distinct, indices, read_labels

#: Rows that a teacher gets at once, which bounds its memory and moves the progress bar.
_CHUNK = 1_000
#: Scores have no scale of their own, so their median margin is made this logit.
_MARGIN = 3.0


@dataclass(frozen=True)
class Teacher:
    """A fitted `model`, the `kind` of task that it teaches, and the `method` that answers."""

    model: Any
    kind: str
    method: str

    @classmethod
    def of(cls, model: Any, wanted: str | None) -> "Teacher":
        """Recognise `model`. One that has only ``predict`` is of the `wanted` kind."""
        if isinstance(model, type) or not _has(model, "predict_proba", "predict", "transform"):
            raise TypeError(
                "The teacher must be a fitted estimator or pipeline, with predict_proba, predict "
                f"or transform; got {model!r}."
            )
        known = isinstance(model, BaseEstimator)
        if known:
            check_is_fitted(model, msg="The teacher, a %(name)s, is not fitted. Fit it first.")
        last = steps_of(model)[-1]
        if hasattr(last, "generate"):
            raise TypeError("A generator cannot be the teacher: only labels, numbers and vectors.")
        if known and is_regressor(model):
            return cls(model, "regression", "predict")
        by_class = ["predict_proba", "decision_function"]
        if getattr(last, "decision_function_shape", None) == "ovo":  # a score for each pair
            by_class.pop()
        if hasattr(model, "classes_") or _has(model, "predict_proba"):
            return cls(model, "classification", _has(model, *by_class) or "predict")
        if known and (is_classifier(model) or is_clusterer(model)):
            return cls(model, "classification", "predict")
        if _has(model, "transform"):
            return cls(model, "autoencoding", "transform")
        if wanted not in ("classification", "regression"):
            raise TypeError(
                f"The teacher, a {type(last).__name__}, does not say whether it predicts labels "
                "or numbers. Pass student=AttentionClassifier() or student=AttentionRegressor()."
            )
        return cls(model, wanted, "predict")

    @property
    def encoder(self) -> Encoder | None:
        """The pretrained encoder that reads X, if the model starts with an estimator of ours."""
        fitted = getattr(steps_of(self.model)[0], "_fitted", None)
        return getattr(getattr(fitted, "embedder", None), "encoder", None)

    def answers(self, X: Any, n_rows: int, verbose: bool) -> np.ndarray:
        """Return the answer for each row of X, for which the model is called once."""
        from tqdm.auto import tqdm  # a server has no need of it

        ask: Callable[[Any], Any] = getattr(self.model, self.method)
        chunks = []
        is_shown = verbose and shows_bars()
        with tqdm(total=n_rows, desc="teacher", unit="row", disable=not is_shown) as bar:
            for start in range(0, n_rows, _CHUNK):
                size = min(_CHUNK, n_rows - start)
                chunks.append(self._checked(ask(_safe_indexing(X, slice(start, start + size)))))
                if len(chunks[-1]) != size:
                    raise ValueError(f"The teacher gave {len(chunks[-1])} answers to {size} rows.")
                bar.update(size)
        return np.concatenate(chunks) if chunks else np.empty(0, np.float32)

    def _checked(self, answers: Any) -> np.ndarray:
        if self.method == "predict" and self.kind == "classification":
            return read_labels(answers, "the teacher's prediction")
        if self.method == "transform" and np.shape(answers)[-1] > MAX_DISTILLED_WIDTH:
            raise ValueError(
                f"The teacher's vectors have {np.shape(answers)[-1]:,} values, and the limit is "
                f"{MAX_DISTILLED_WIDTH:,}. End the teacher with TruncatedSVD or PCA."
            )
        if self.method == "predict_proba" and isinstance(self._classes, list):
            answers = _of_each_label(answers, self._classes)
        values = np.asarray(answers.toarray() if sparse.issparse(answers) else answers)
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise ValueError(f"The teacher's {self.method} gave values that are not finite.")
        return values.astype(np.float64 if self.kind == "regression" else np.float32)

    @property
    def _classes(self) -> Any:
        """A list of arrays is scikit-learn's way to name the classes of several outputs."""
        classes = getattr(self.model, "classes_", None)
        if isinstance(classes, list) and np.ndim(classes[0]):
            return classes
        return None if classes is None else np.array(classes)

    def strata(self, answers: np.ndarray) -> np.ndarray:
        """Return each row's likeliest class. Among several tags, that is the rarest."""
        if self.kind != "classification":
            return np.zeros(len(answers), int)
        task, probabilities = self.classification(answers)
        if task.indicator_dtype is None:
            return probabilities.argmax(axis=1)
        tags = probabilities > task.threshold
        return np.where(tags.any(axis=1), 1 + (tags / (tags.sum(axis=0) + 1)).argmax(axis=1), 0)

    def classification(self, answers: np.ndarray) -> tuple[Classification, np.ndarray]:
        """Return the task that the `answers` belong to, and each class's probability."""
        last, classes = steps_of(self.model)[-1], self._classes
        ours = getattr(getattr(last, "_fitted", None), "task", None)
        if self.method == "predict":
            several = answers.ndim == 2
            if not several:
                classes = distinct(answers) if classes is None else classes
                if (codes := indices(answers, classes)).min() < 0:
                    raise ValueError("The teacher predicts labels that are not in its classes_.")
                answers = codes[:, None] == np.arange(len(classes))
        elif self.method == "predict_proba":
            several = _gives_several(last, classes) or not np.allclose(answers.sum(1), 1, atol=1e-3)
        else:
            several = _gives_several(last, classes)
            answers = _from_scores(answers, several)
        if several or classes is None:
            classes = np.arange(answers.shape[1])
        if len(classes) < 2 or answers.shape[1] != len(classes):
            raise ValueError(
                f"The teacher's {self.method} gives {answers.shape[1]} columns for "
                f"{len(classes)} classes. A student needs one for each of two or more."
            )
        dtype = getattr(ours, "indicator_dtype", None) or ("int64" if several else None)
        threshold = getattr(ours, "threshold", None)
        if threshold is None:
            threshold = _threshold(last, classes) if self.method == "predict_proba" else 0.5
        names = getattr(ours, "names", None)
        task = Classification(classes, dtype, threshold=threshold, names=names)
        task = replace(task, one_hot_dtype=getattr(ours, "one_hot_dtype", None))
        return task, answers.astype(np.float32)


def _has(model: Any, *methods: str) -> str | None:
    return next((name for name in methods if hasattr(model, name)), None)


def _threshold(model: Any, classes: np.ndarray) -> float:
    """Return the second class's probability above which one of scikit-learn's predicts it."""
    given = model.threshold if isinstance(model, FixedThresholdClassifier) else "auto"
    given = getattr(model, "best_threshold_", given)
    if isinstance(given, str) or model.response_method == "decision_function":
        return 0.5
    return float(1 - given if getattr(model, "pos_label", None) == classes[0] else given)


def _gives_several(model: Any, classes: Any) -> bool:
    """Return whether a classifier says that it is multi-label, in any of scikit-learn's ways."""
    binarizer = getattr(model, "label_binarizer_", getattr(model, "_label_binarizer", None))
    return isinstance(classes, list) or getattr(binarizer, "y_type_", "").startswith("multilabel")


def _of_each_label(probabilities: Any, classes: list[np.ndarray]) -> Any:
    """Return the probability of 1 for each output. Some models give a matrix for each."""
    if not all(set(own) <= {0, 1} for own in classes):
        raise ValueError("The teacher has several outputs, whose classes are not just 0 and 1.")
    if not isinstance(probabilities, list):
        return probabilities
    return np.column_stack([p @ (own == 1) for p, own in zip(probabilities, classes, strict=True)])


def _from_scores(scores: np.ndarray, several: bool) -> np.ndarray:
    if several:
        return special.expit(_MARGIN * scores / (np.median(np.abs(scores)) or 1))
    if scores.ndim == 1:
        scores = np.column_stack([0 * scores, scores])
    margins = np.diff(np.sort(scores, axis=1)[:, -2:], axis=1)
    return special.softmax(_MARGIN * scores / (np.median(margins) or 1), axis=1)
