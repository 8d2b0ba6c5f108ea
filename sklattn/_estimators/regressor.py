"""Text to numbers."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from sklattn._data.dataset import Dataset
from sklattn._estimators.parameters import estimator
from sklattn._estimators.supervised import SupervisedAttention
from sklattn._supervised.tasks.regression import Regression
from sklattn._supervised.training.objectives import RegressionObjective


@estimator
class AttentionRegressor(RegressorMixin, SupervisedAttention):
    """Predict one or several numbers from raw text with an attention RNN.

    The targets are standardised for training, so their scale does not matter.

    Parameters
    ----------
    {encoder}
    {side_columns}
    {max_length}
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

    Examples
    --------
    >>> from sklattn import AttentionRegressor
    >>> texts = [f"{word} film, {n}" for n in range(20) for word in ("great", "dull")]
    >>> model = AttentionRegressor(random_state=0).fit(texts, [5.0, 1.0] * 20)
    >>> bool(model.predict(["great film"])[0] > 3)
    True
    """

    _task_type, _objective_type = Regression, RegressionObjective
    dropout = 0.5

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from one chunk of rows: for one epoch, or by a small update of a fitted model."""
        return self._fit(X, y, "partial_fit", sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Return predictions of shape (n_rows,) or (n_rows, n_targets), as y was in ``fit``."""
        return self._model.task.numbers(self._model.outputs(self._read(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², as the mean over the targets."""
        return self._model.task.score(y, self.predict(X), sample_weight)

    def _read_task(self, y: Any, data: Dataset, earlier: Any) -> tuple[Regression, Any]:
        return Regression.read(y, earlier, data.weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
