"""Compare two models row by row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from sklattn._reports.comparison import recall


@dataclass(frozen=True)
class RowScores:
    """A `metric` that is the mean of one of `values` for each row."""

    metric: str
    values: np.ndarray
    #: A number that near copies share.
    groups: np.ndarray
    #: For classes and tags, the name of each true one, and whether the model has found it.
    names: Any = None
    found: Any = None


def comparison(own: RowScores, other: RowScores) -> str:
    """Return both scores, a 95% interval for their gap, and the classes that `own` is worse at."""
    if own.metric != other.metric or not np.array_equal(own.groups.shape, other.groups.shape):
        raise ValueError("The two models must be of one kind, and be scored on the same rows.")
    gaps, n_groups = own.values - other.values, len(np.unique(own.groups))
    # Copies of a text err together, so each group is one draw.
    sums, reach = np.bincount(own.groups, gaps - gaps.mean()), np.inf
    if n_groups > 1:
        error = np.sqrt(sums @ sums * n_groups / (n_groups - 1)) / len(gaps)
        reach = stats.t.ppf(0.975, n_groups - 1) * error
    low, high = gaps.mean() - reach, gaps.mean() + reach
    verdict = (
        "it is better"
        if low > 0
        else "it is worse"
        if high < 0
        else "these rows show no difference"
    )
    text = (
        f"Its {own.metric} is {own.values.mean():.3f}, beside {other.values.mean():.3f} for the "
        f"other model. The gap is {gaps.mean():+.3f}, with a 95% interval from {low:+.3f} to "
        f"{high:+.3f}, so {verdict}."
    )
    if own.found is None:
        return text
    if (lost := recall.lost_classes(own.names, own.found, other.found)).empty:
        return f"{text} No class is clearly worse."
    return f"{text} It finds less of {recall.in_words(lost)}."
