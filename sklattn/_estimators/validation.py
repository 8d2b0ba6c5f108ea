"""A fit's ``X_val`` and ``y_val``, and its ``scoring``."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import check_consistent_length

from sklattn._data.dataset import Dataset
from sklattn._data.sample_weight import read_weights
from sklattn._model.task import Task
from sklattn._text.inputs import read_more

#: X, y and the rows' weights, as the user has given them.
Given = tuple[Any, Any, Any]


def with_validation(estimator: Any, data: Dataset, task: Task, own: Given, given: Given) -> Dataset:
    """Return `data`, which was read from its `own` rows, with the `given` rows and the scorer."""
    X_val, y_val, weights = given
    if X_val is not None or y_val is not None:
        documents = None if X_val is None else read_more(estimator, X_val, data.documents, "X_val")
        if documents is None or (y_val is None and data.targets is not None):
            raise ValueError("X_val and y_val go together, and need at least one row.")
        try:
            targets = task.targets_of(y_val, documents)
            check_consistent_length(documents.cells, targets)
        except ValueError as error:
            raise ValueError(f"y_val must hold an answer for each row of X_val. {error}") from None
        weights = read_weights(weights, len(documents))
        data = replace(data, validation=Dataset(documents, targets, weights / weights.mean()))
    if estimator.scoring is None:
        return data
    scorer = check_scoring(estimator, estimator.scoring)

    def score(model: Any, places: np.ndarray) -> float:
        held = (None if part is None else _safe_indexing(part, places) for part in indexable(*own))
        X, y, weights = given if data.validation else held
        (scored := copy.copy(estimator))._fitted = model
        return scorer(scored, X, y, **{} if weights is None else {"sample_weight": weights})

    return replace(data, score=score)
