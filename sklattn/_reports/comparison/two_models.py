"""Compare two models row by row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from sklattn._reports.comparison import recall


@dataclass(frozen=True)
class RowScores:
    """A `metric` that is the mean of one of `values` for each row."""

    metric: str
    #: Its index is the row's place. A row that the model has learned has no value.
    values: pd.Series
    #: A number for each given row, which near copies share.
    groups: np.ndarray
    #: By row and by true class or tag: its ``name``, and whether the model has ``found`` it.
    classes: pd.DataFrame | None = None


def comparison(own: RowScores, other: RowScores) -> str:
    """Return both scores, a 95% interval for their gap, and the classes that `own` is worse at."""
    if own.metric != other.metric or len(own.groups) != len(other.groups):
        raise ValueError("The two models must be of one kind, and be scored on the same rows.")
    ours, theirs = own.values.align(other.values, "inner")
    if ours.empty:
        raise ValueError("Each of these rows has trained one of the two models. Give new ones.")
    gaps, groups = (ours - theirs).to_numpy(), own.groups[ours.index]
    n_groups = len(np.unique(groups))
    # Copies of a text err together, so each group is one draw.
    sums, reach = np.bincount(groups, gaps - gaps.mean()), np.inf
    if n_groups > 1:
        error = np.sqrt(sums @ sums * n_groups / (n_groups - 1)) / len(gaps)
        reach = stats.t.ppf(0.975, n_groups - 1) * error
    low, high = gaps.mean() - reach, gaps.mean() + reach
    verdict = "these rows show no difference"
    if low > 0 or high < 0:
        verdict = "it is better" if low > 0 else "it is worse"
    text = (
        f"Its {own.metric} is {ours.mean():.3f}, beside {theirs.mean():.3f} for the "
        f"other model. The gap is {gaps.mean():+.3f}, with a 95% interval from {low:+.3f} to "
        f"{high:+.3f}, so {verdict}."
    )
    if len(ours) < len(own.values):
        text += f" That is on the {len(ours):,} rows that neither was trained on."
    if own.classes is None or other.classes is None:
        return text
    both = own.classes.join(other.classes["found"].rename("was found"), how="inner")
    if (lost := recall.lost_classes(*(column.to_numpy() for _, column in both.items()))).empty:
        return f"{text} No class is clearly worse."
    return f"{text} It finds less of {recall.in_words(lost)}."
