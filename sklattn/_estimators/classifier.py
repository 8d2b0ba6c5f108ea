"""Text to labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import StrOptions

from sklattn._data.dataset import Dataset
from sklattn._estimators.parameters import estimator
from sklattn._estimators.supervised import SupervisedAttention
from sklattn._supervised import novelty
from sklattn._supervised.tasks.classification import Classification
from sklattn._supervised.training.objectives import ClassificationObjective


@estimator
class AttentionClassifier(ClassifierMixin, SupervisedAttention):
    """Classify raw text with an attention RNN: binary, multiclass or multi-label.

    y is one label per row, or a 0/1 matrix with a column per label. A matrix with exactly one 1 in
    each row is learned as classes, and so are its predictions one-hot.

    Parameters
    ----------
    {encoder}
    {side_columns}
    class_weight : dict or "balanced", default=None
        Weights of the classes, as in scikit-learn. They multiply the calibrated odds, so they move
        the decisions and leave the training as it is.
    {epochs}
    {random_state}

    Other Parameters
    ----------------
    {others}

    Attributes
    ----------
    {attributes}
    {with_targets}
    {supervised}
    classes_ : ndarray of shape (n_classes,)
        The labels; for multi-label targets, the column numbers.
    threshold_ : float or ndarray of shape (n_classes,)
        The probability above which the second of two classes, or a tag of a multi-label target,
        is predicted. It is 0.5, but with 100 or more held-out rows each tag gets its own. You can
        assign to it, unless there are three or more classes of which a row has one.

    Examples
    --------
    >>> from sklattn import AttentionClassifier
    >>> texts = [f"{word} film, {n}" for n in range(20) for word in ("great", "dull")]
    >>> model = AttentionClassifier(random_state=0).fit(texts, ["good", "bad"] * 20)
    >>> model.predict(["a great film"]).tolist()
    ['good']
    """

    _task_type, _objective_type = Classification, ClassificationObjective
    class_weight: Annotated[Any, None, Mapping, StrOptions({"balanced"})] = None

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one chunk of rows: for one epoch, or by a small update of a fitted model.

        Give all `classes` in the first call, unless its chunk holds every one. The
        optimizer keeps its state, and new words join the vocabulary until it is full.
        """
        return self._fit(X, y, "partial_fit", sample_weight, classes=classes, adds_classes=False)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_rows, n_classes), calibrated on the held-out rows."""
        return self._model.task.probabilities(self._model.outputs(self._read(X)))

    def predict(self, X: Any) -> np.ndarray:
        """Return one label per row, or a 0/1 matrix for multi-label targets."""
        return self._model.task.labels(self.predict_proba(X))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how much each row is like the training rows, from 0 to 1.

        It is the share of known rows that score lower, so a threshold of 0.05 turns away
        about 5% of them. A row counts as its most familiar clause, if that is more familiar than
        the whole, so a greeting or a signature does little harm.
        """
        return novelty.outputs_and_familiarity(self._model, self._read(X))[1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. A row with several labels counts if all are right."""
        return self._model.task.score(y, self.predict(X), sample_weight)

    @property
    def classes_(self) -> np.ndarray:
        """The labels."""
        return self._model.task.classes

    @property
    def threshold_(self) -> Any:
        """The probability above which a label is predicted."""
        return self._model.task.threshold

    @threshold_.setter
    def threshold_(self, threshold: Any) -> None:
        if len(self.classes_) > 2 and self._model.task.indicator_dtype is None:
            raise ValueError(
                "threshold_ cannot be set among three or more classes: predict takes the "
                "likeliest. Compare predict_proba with your threshold instead."
            )
        values, has_tags = np.array(threshold), self._model.task.indicator_dtype is not None
        fits = values.shape in ((), self.classes_.shape if has_tags else ())
        if not (fits and values.dtype.kind in "iuf" and ((values >= 0) & (values <= 1)).all()):
            each = ", or one for each tag" if has_tags else ""
            raise ValueError(f"threshold_ must be one number from 0 to 1{each}; got {threshold!r}.")
        threshold = values.astype(float) if values.ndim else float(values)
        self._fitted = replace(self._model, task=replace(self._model.task, threshold=threshold))

    def _read_task(
        self, y: Any, data: Dataset, earlier: Any, classes: Any = None, adds_classes: bool = True
    ) -> tuple[Classification, np.ndarray]:
        return Classification.read(y, earlier, data.weights, classes, adds_classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
