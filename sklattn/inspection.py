"""Find the rows to label next, see how a model is doing, and compare a search's candidates."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.utils import indexable
from sklearn.utils.validation import _num_samples, check_is_fitted

from sklattn._estimators.generator import AttentionGenerator
from sklattn._pipelines import steps_of
from sklattn._reports.comparison.effects import effects
from sklattn._reports.comparison.table import compare
from sklattn._reports.evaluation.classification import classification_report
from sklattn._reports.evaluation.record import about
from sklattn._reports.evaluation.regression import regression_report
from sklattn._reports.evaluation.report import Examples, Report
from sklattn._reports.evaluation.titles import title_report
from sklattn._reports.suggestions import suggest

__all__ = ["Report", "compare", "effects", "report", "suggest"]


def report(model: Any, X: Any, y: Any) -> Report:
    """Return a page on how `model` does on the rows X, whose true answers are y.

    It shows the scores by class, the commonest confusions with examples, the rows most likely to
    be mislabelled, the precisions that could be promised, and the calibration. For a generator, it
    shows ROUGE, exact matches, CER and some answers beside the true ones.

    Parameters
    ----------
    model : fitted classifier, regressor or AttentionGenerator
        Also a pipeline, a search or a ``SelectiveClassifier``. Ours get their words shaded.
    X : text, or a table
        Rows that the model was not trained on. Ours know those that they were, and leave them out.
        The page names a row by the index of X.
    y : labels, a 0/1 matrix of tags, numbers or titles
        It may hold classes that the model does not have.
    """
    check_is_fitted(model)
    make = classification_report if is_classifier(model) else regression_report
    if isinstance(steps_of(model)[-1], AttentionGenerator):
        make = title_report
    elif not (is_classifier(model) or is_regressor(model)):
        kind = type(model).__name__
        raise TypeError(f"report needs a classifier, a regressor or a generator, not {kind}.")
    found = make(*Examples.of_new_rows(model, *indexable(X, y)))
    summary, name = found.summary, type(steps_of(model)[-1]).__name__
    if n_trained := _num_samples(X) - len(found._rows.values):
        summary += f"\n{n_trained:,} further rows do not count, as the model was trained on them."
    suspects = found.suspects.assign(row=found._rows.values.index[found.suspects["row"]])
    return replace(found, summary=summary, suspects=suspects, _about=about(model, name, None))
