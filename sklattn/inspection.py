"""Find the rows to label next, and see how a model is doing."""

from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.utils import indexable
from sklearn.utils.validation import check_is_fitted

from sklattn._reports.evaluation.classification import classification_report
from sklattn._reports.evaluation.regression import regression_report
from sklattn._reports.evaluation.report import Report
from sklattn._reports.suggestions import suggest

__all__ = ["Report", "report", "suggest"]


def report(model: Any, X: Any, y: Any) -> Report:
    """Return a page on how `model` does on the rows X, whose true answers are y.

    It shows the scores by class, the commonest confusions with examples, the rows most likely to
    be mislabelled, the calibration, and precision against coverage.

    Parameters
    ----------
    model : fitted classifier or regressor
        Also a pipeline, a search or a ``SelectiveClassifier``. Ours get their words shaded.
    X : text, or a table
        Rows that the model was not trained on. The page names a row by the index of X.
    y : labels, a 0/1 matrix of tags, or numbers
        It may hold classes that the model does not have.
    """
    check_is_fitted(model)
    if not (is_classifier(model) or is_regressor(model)):
        raise TypeError(f"report needs a classifier or a regressor, not {type(model).__name__}.")
    make = classification_report if is_classifier(model) else regression_report
    return make(model, indexable(X)[0], y)
