"""An interval for the gap between a candidate and the best, from scores on the same splits."""

from collections.abc import Collection
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from scipy import integrate, optimize, stats


def half_widths(
    differences: np.ndarray, test_ratio: float, n_candidates: int, confidence: float
) -> np.ndarray:
    """Return how far the mean of each row of `differences`, one for each split, may be off.

    The splits share training rows, so the variance of their mean falls no lower than `test_ratio`
    times that of one (Nadeau and Bengio 2003).
    """
    n_splits = differences.shape[1]
    variances = (1 / n_splits + test_ratio) * differences.var(axis=1, ddof=1)
    return critical_value(max(n_candidates, 2), n_splits - 1, confidence) * np.sqrt(variances)


@cache
def critical_value(n_candidates: int, degrees: int, confidence: float) -> float:
    """Return the t under which that share of the runners-up stay, if all candidates are equal.

    The best of many is ahead by luck too, so this is a quantile of the largest of several t
    statistics (Gupta 1956). For two candidates it is Student's two-sided one.
    """
    own, weights = np.polynomial.hermite_e.hermegauss(60)

    def share_beaten(t: float) -> float:
        def at(quantile: float) -> float:
            lead = t * np.sqrt(2 * stats.chi2.ppf(quantile, degrees) / degrees)
            return 1 - np.average(stats.norm.cdf(own + lead) ** (n_candidates - 1), weights=weights)

        # Only a low estimate of the variance beats a candidate, so most points go to those.
        found = integrate.quad(lambda root: 4 * root**3 * at(root**4), 0, 1)[0]
        return found * n_candidates / (n_candidates - 1)

    bonferroni = stats.t.isf((1 - confidence) / n_candidates, degrees)
    return optimize.brentq(lambda t: share_beaten(t) - 1 + confidence, 0, 2 * bonferroni, xtol=1e-5)


def ratio_of_test_rows(cv: Any, n_splits: int) -> float:
    """Return the test rows of a split for each of its training rows."""
    kind = type(cv).__name__ if type(cv).__module__.startswith("sklearn.") else ""
    if cv is None or isinstance(cv, Integral) or kind.endswith(("KFold", "OneOut", "OneGroupOut")):
        return 1 / (n_splits // getattr(cv, "n_repeats", 1) - 1)  # each row is tested once
    if kind == "TimeSeriesSplit" and not (cv.test_size or cv.max_train_size or cv.gap):
        return 2 / (n_splits + 1)  # the training rows grow from 1 to n parts
    if kind.endswith("ShuffleSplit") and (ratio := _shuffled_ratio(cv)):
        return ratio
    splits = list(cv.split()) if kind == "PredefinedSplit" else cv
    if not (isinstance(splits, Collection) and len(splits) == n_splits):
        raise ValueError(
            f"The interval needs the sizes of the splits, which cv={cv!r} does not tell. Set "
            "search.cv = list(splitter.split(X, y)) now, or search with that list."
        )
    rows = [
        [own.sum() if own.dtype == bool else len(own) for own in map(np.asarray, split)]
        for split in splits
    ]
    train, test = np.sum(rows, axis=0)
    return test / train


def _shuffled_ratio(cv: Any) -> float | None:
    test, train = cv.test_size, cv.train_size
    if test is None and train is None:
        test = cv._default_test_size
    is_count = [isinstance(size, int | np.integer) for size in (test, train)]
    if any(is_count) and not all(is_count):
        return None
    return (1 - train if test is None else test) / (1 - test if train is None else train)
