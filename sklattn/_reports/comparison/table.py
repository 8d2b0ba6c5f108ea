"""The table that tells a difference between candidates from noise."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from sklattn._reports.comparison.candidates import candidates
from sklattn._reports.comparison.intervals import half_widths, ratio_of_test_rows


def compare(search: Any, *, metric: str | None = None, confidence: float = 0.95) -> pd.DataFrame:
    """Return the candidates of a search, best first, and say which are tied with the best.

    It uses a paired t-test on the splits, corrected for their overlap and for the luck of the best
    among many. If the candidates are equally good, the share `confidence` of the runners-up are
    tied. Candidates that differ only in ``random_state`` are one candidate with several seeds.

    Parameters
    ----------
    search : fitted GridSearchCV or RandomizedSearchCV
        It needs two splits or more. With fewer than five, only large gaps can be shown.
    metric : str, default=None
        Which score to compare, if the search has several. By default it is that of ``refit``.
    confidence : float, default=0.95
        The level of the intervals.

    Returns
    -------
    DataFrame
        Its index is a candidate's first place in ``cv_results_``. ``parameters`` holds those that
        tell the candidates apart. ``score`` is the mean, and ``gap`` is how far that is below the
        best, with an interval from ``gap_low`` to ``gap_high``. ``tied`` says that the interval
        holds 0. A candidate has ``failed`` if any of its scores is not a finite number; it then
        comes last, and ``tied`` is missing. ``seeds`` counts its cells, and ``fit_seconds`` is
        the mean time of one fit.
    """
    by_cell, results = scores_by_split(search, metric, confidence), search.cv_results_
    names, cells = zip(*candidates(results["params"]), strict=True)
    scores = np.array([by_cell[own].mean(axis=0) for own in cells])
    means = scores.mean(axis=1)
    failed, order = np.isnan(means), np.argsort(-means, kind="stable")
    differences = scores[order[0]] - scores
    gaps, ratio = differences.mean(axis=1), ratio_of_test_rows(search.cv, search.n_splits_)
    widths = half_widths(differences, ratio, int(np.sum(~failed)), confidence)
    columns = {
        "parameters": names,
        "score": means,
        "gap": gaps,
        "gap_low": gaps - widths,
        "gap_high": gaps + widths,
        # Equal scores may differ by their rounding.
        "tied": pd.arrays.BooleanArray(gaps - widths <= 1e-9 * np.abs(means), mask=failed.copy()),
        "failed": failed,
        "seeds": list(map(len, cells)),
        "fit_seconds": [results["mean_fit_time"][own].mean() for own in cells],
    }
    return pd.DataFrame(columns, index=[own[0] for own in cells]).iloc[order]


def scores_by_split(search: Any, metric: str | None, confidence: float) -> np.ndarray:
    """Check the arguments, and return each cell's score on each split, or NaN if it failed."""
    check_scalar(confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither")
    metric, results = chosen_metric(search, metric), search.cv_results_
    scores = np.transpose([results[f"split{i}_test_{metric}"] for i in range(search.n_splits_)])
    return np.where(np.isfinite(scores), scores, np.nan)


def chosen_metric(search: Any, metric: str | None) -> str:
    """Return the metric's name in ``cv_results_``, and refuse a search that cannot be compared."""
    if not hasattr(search, "cv") or not hasattr(search, "error_score"):
        kind = type(search).__name__
        raise TypeError(f"This needs a GridSearchCV or a RandomizedSearchCV, not {kind}.")
    check_is_fitted(search, "cv_results_")
    if "n_resources" in search.cv_results_:
        raise TypeError(
            "A halving search scores its candidates on different rows, so they cannot be paired. "
            "Put its best ones in a GridSearchCV."
        )
    if search.n_splits_ < 2:
        raise ValueError("One split cannot tell a difference from noise. Search with cv=5.")
    known = [key[len("mean_test_") :] for key in search.cv_results_ if key.startswith("mean_test_")]
    if len(known) == 1 and metric in (None, search.scoring):
        return known[0]
    chosen = search.refit if metric is None else metric
    if chosen not in known:
        raise ValueError(f"metric must be one of the search's, {known}; got {metric!r}.")
    return chosen
