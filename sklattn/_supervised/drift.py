"""Whether new rows are still like those that a promise was checked on, told without labels.

Rows are summed up as counts: those that are accepted, sure and familiar, and those of each class.
"""

from typing import NamedTuple

import numpy as np

#: Each of the four tests raises a false alarm at most this often.
_LEVEL = 0.01
#: This share of the checked rows counts as unsure, and as unfamiliar.
_LOW_SHARE = 0.15
_PERMUTATIONS = 2000
#: What to say of each of the first counts, given the share that passes now and the share then.
_FALLS = (
    "{0:.0%} are accepted, where {1:.0%} of those were",
    "the model is sure of {0:.0%}, where it was of {1:.0%}",
    "{0:.0%} are familiar to the model, where {1:.0%} were",
)


class Judged(NamedTuple):
    """Each row's class, its probability, its chance of being right, and its familiarity or 1."""

    codes: np.ndarray
    probabilities: np.ndarray
    chances: np.ndarray
    familiarity: np.ndarray

    def take(self, rows: np.ndarray) -> "Judged":
        return Judged(*(own[rows] for own in self))


def lows_of(checked: Judged) -> tuple[float, float]:
    """Return the least that a row must have to count as sure, and as familiar."""
    sure, familiar = np.quantile([checked.chances, checked.familiarity], _LOW_SHARE, axis=1)
    return float(sure), float(familiar)


def count(rows: Judged, bars: list[float], n_classes: int) -> np.ndarray:
    """Return the counts of `rows`, given the threshold and then the lows. Parts add up."""
    passing = np.sum(np.c_[rows.chances, rows.chances, rows.familiarity] >= bars, axis=0)
    return np.append(passing, np.bincount(rows.codes, minlength=n_classes))


def change(new: np.ndarray, checked: np.ndarray, classes: np.ndarray) -> str | None:
    """Say how the `new` counts clearly differ from the `checked` ones, by permutation tests."""
    n = len(_FALLS)
    n_new, n_checked, total = new[n:].sum(), checked[n:].sum(), new + checked
    if not n_new:
        return None
    random, now, then = np.random.default_rng(0), new / n_new, checked / n_checked
    failing = n_new + n_checked - total[:n]
    drawn = random.hypergeometric(total[:n], failing, n_new, (_PERMUTATIONS, n))
    fallen = np.flatnonzero(np.mean(drawn <= new[:n], axis=0) < _LEVEL)
    found = [_FALLS[own].format(now[own], then[own]) for own in fallen[:1]]
    expected = total[n:] * n_new / (n_new + n_checked)
    shuffled = random.multivariate_hypergeometric(total[n:], n_new, _PERMUTATIONS)
    mixes = np.vstack([new[n:], shuffled])
    gaps = (mixes - expected) ** 2 / np.maximum(expected, 1e-9)
    if np.mean(gaps.sum(axis=1) >= gaps[0].sum() - 1e-9) < _LEVEL:
        most = int(gaps[0].argmax())
        found.append(
            f"{classes.tolist()[most]!r} is predicted for {now[n + most]:.0%}, "
            f"where it was for {then[n + most]:.0%}"
        )
    return f"These rows are unlike the checked ones: {', and '.join(found)}." if found else None
