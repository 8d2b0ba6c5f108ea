"""The sections on a classifier's probabilities: their calibration, and what they can promise."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from sklattn._estimators.selective import SelectiveClassifier
from sklattn._reports.evaluation.markup import Section, line_chart, section, table
from sklattn._supervised.selection import like_new_rows

#: A point of a curve stands for at least this many answers, if there are as many.
_LEAST_ANSWERS = 20
_PRECISIONS, _TAG_PRECISIONS = (0.8, 0.9, 0.95, 0.98, 0.99), (0.5, 0.7, 0.9, 0.95)
_FORMATS = {"precision": "{:.0%}".format}


def calibration(probabilities: np.ndarray, right: np.ndarray) -> Section:
    """Return the section on whether those `probabilities` came true."""
    n_bins = int(np.clip(len(right) // _LEAST_ANSWERS, 1, 10))
    bins = np.array_split(np.argsort(probabilities, kind="stable"), n_bins)
    said, found = (np.array([own[rows].mean() for rows in bins]) for own in (probabilities, right))
    return section(
        "Can its probabilities be trusted?",
        "Of the answers that it gives 80%, about 80% should be right. Each point is a group of "
        "answers, and one under the dashed line is too sure. On average they are "
        f"{100 * np.abs(said - found).mean():.1f} points off.",
        line_chart(said, found, ("Probability that it gave", "Share that was right"), True, True),
    )


def promises(
    model: Any, X: Any, y: np.ndarray, groups: np.ndarray, is_trained: np.ndarray
) -> tuple[Section, pd.Series]:
    """Return the section on what a promise on these rows accepts, and that by precision."""
    inner = model.estimator_ if isinstance(model, SelectiveClassifier) else model
    confidence = getattr(model, "confidence", 0.9)
    selective = SelectiveClassifier(FrozenEstimator(inner), confidence=confidence)
    selective.estimator_ = inner
    checked = selective._checked_rows(X, y, groups, is_trained)[0]
    chances = checked.chances[like_new_rows(groups, is_trained)]
    thresholds = (checked.threshold(precision, selective.confidence) for precision in _PRECISIONS)
    shares = [np.sum(chances >= threshold) / max(len(chances), 1) for threshold in thresholds]
    rows = pd.DataFrame({"precision": _PRECISIONS, "rows accepted": shares})
    found = section(
        "What can be promised?",
        "If only its surest answers are used, it answers fewer rows, but is right more often. The "
        "curve shows that for this sample. A promise for new rows needs a margin for chance, so "
        "the table accepts fewer. More checked rows would narrow that margin. To make a promise, "
        "give these rows to 'sklattn update --checked FILE --precision 0.95', or in Python to a "
        "SelectiveClassifier. Each answer then says whether it is accepted.",
        table(rows, _FORMATS | {"rows accepted": "{:.0%}".format}),
        _curve(checked.chances, checked.right, None)[0],
    )
    return found, pd.Series(shares, _PRECISIONS)


def tag_coverage(chances: np.ndarray, right: np.ndarray) -> Section:
    """Return the section on how many true tags are found at each precision."""
    chart, precision, coverage = _curve(chances, right, max(int(right.sum()), 1))
    reached = [coverage[precision >= level].max(initial=0) for level in _TAG_PRECISIONS]
    rows = pd.DataFrame({"precision": _TAG_PRECISIONS, "true tags found": reached})
    return section(
        "Precision against coverage",
        "If only its surest tags are used, it finds fewer, but is right more often. These figures "
        "describe this sample, and are no promise for other rows.",
        table(rows, _FORMATS | {"true tags found": "{:.0%}".format}),
        chart,
    )


def _curve(
    chances: np.ndarray, right: np.ndarray, n_tags: int | None
) -> tuple[str, np.ndarray, np.ndarray]:
    """Coverage is the share of rows that get an answer, or of `n_tags` that are found."""
    hits = np.cumsum(right[np.argsort(-chances, kind="stable")])
    sizes, kept = np.arange(1, len(right) + 1), slice(min(_LEAST_ANSWERS, len(right)) - 1, None)
    precision = (hits / sizes)[kept]
    coverage = (hits / n_tags if n_tags else sizes / len(right))[kept]
    drawn = np.unique(np.searchsorted(coverage, np.linspace(0, coverage[-1], 200)))
    titles = f"Share of the {'true tags found' if n_tags else 'rows answered'}", "Precision"
    return line_chart(coverage[drawn], precision[drawn], titles, True, False), precision, coverage
