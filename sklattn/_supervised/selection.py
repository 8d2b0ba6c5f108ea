"""Choose which rows to accept, so that a promised share of them is right.

The threshold falls for as long as a binomial test rejects "too many accepted rows are wrong", and
stops at the first failure. Tests in a fixed sequence need no correction (Angelopoulos et al. 2021).
So no label may have a say in the order of the rows, or in which thresholds are tested.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from sklattn._data.near_copies import are_frequent

#: Known rows' familiarity is even from 0 to 1. That of unknown kinds is about Beta(this, 1).
UNKNOWN_SHAPE = 0.15
#: The share of rows that is taken to be of unknown kinds. It hardly changes the order.
UNKNOWN_SHARE = 0.05
#: The tests start at this share of the rows. On known rows they also start at the second, which
#: has more power, if the chances expect the promise to hold there.
_START, _LATEST_START = 0.35, 0.6
#: A weak model needs an earlier start. One is added if a test there would allow this many errors.
_EARLIER_STARTS, _ERRORS_AT_START = (0.03, 0.1), 2
_MOST_TESTS = 400
#: A promise that holds is called broken at most this often.
_FALSE_ALARMS = 0.025


def chance_of_known(familiarity: Any, unknown_share: float) -> Any:
    """Return the probability that a row of that `familiarity` is of a class that the model has."""
    weight = (1 - unknown_share) * familiarity ** (1 - UNKNOWN_SHAPE)
    return weight / (weight + unknown_share * UNKNOWN_SHAPE)


def fewest_rows(precision: float, confidence: float) -> int:
    """Return how many rows, all of them right, it takes to show `precision`."""
    return math.ceil(math.log(1 - confidence) / math.log(precision))


@dataclass(frozen=True)
class CheckedRows:
    """The rows on which a promise rests.

    Nothing tells whether a repeated text will come again, or is an accident of an export. So a
    threshold must pass the test in each of three ways to count the rows.
    """

    #: Each row's chance of being right, and whether it is.
    chances: np.ndarray
    right: np.ndarray
    #: A number that near copies share, and whether the model has trained on one of those.
    groups: np.ndarray
    is_trained: np.ndarray
    #: Whether their familiarity shows that hardly any is of an unknown kind.
    are_known: bool = False

    @cached_property
    def _counts(self) -> np.ndarray:
        """What each row counts: as it comes, if it is like new rows, and once for its group."""
        _, own, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        like_new = like_new_rows(self.groups, self.is_trained)
        return np.array([np.ones(len(own)), like_new, ~self.is_trained / sizes[own]])

    def threshold(self, precision: float, confidence: float) -> float:
        """Return the lowest of the chances to accept, or infinity."""
        order = np.argsort(-self.chances, kind="stable")
        chances, counts = self.chances[order], self._counts[:, order]
        sizes, errors = counts.cumsum(axis=1), (counts * ~self.right[order]).cumsum(axis=1)
        ends = np.flatnonzero(np.diff(chances, append=-1) < 0)  # equal rows go together
        total, least = sizes[-1, -1], _least_size(precision, 1 - confidence, _ERRORS_AT_START)
        holds = chances[: 1 + int(_LATEST_START * len(order))].mean() > precision
        others = [*_EARLIER_STARTS, *[_LATEST_START] * bool(self.are_known and holds)]
        starts = sorted([own * total for own in others if own * total >= least] + [_START * total])
        # The starts share the risk, and one whose tests all pass hands its share on (Wiens 2003).
        found, risk, share = math.inf, 0.0, (1 - confidence) / len(starts)
        for number, (start, stop) in enumerate(pairwise([*starts, math.inf]), 1):
            tested = ends[_worth_testing(sizes[-1, ends], precision, number * share, start, stop)]
            risk += share
            passes = _shows(precision, 1 - risk, sizes[:, tested], errors[:, tested]).all(axis=0)
            found = chances[tested[np.logical_and.accumulate(passes)]].min(initial=found)
            risk *= passes.all()
        return float(found)

    def verdict(self, threshold: float, precision: float, confidence: float) -> str:
        """Return whether by these rows a promise is "kept", "broken" or "undecided"."""
        counts = self._counts[:, self.chances >= threshold]
        sizes, errors = counts.sum(axis=1), counts @ ~self.right[self.chances >= threshold]
        if _shows(precision, confidence, sizes, errors).all():
            return "kept"
        # The same test, the other way round. Rows that the model has learned could hide a break.
        is_broken = _shows(1 - precision, 1 - _FALSE_ALARMS, sizes, sizes - errors)[1:].all()
        return "broken" if is_broken else "undecided"

    def what_would_do(self, precision: float, confidence: float) -> str:
        """Say why no row is accepted, and what would be enough."""
        order = np.argsort(-self.chances, kind="stable")
        counts, fewest = self._counts[:, order], fewest_rows(precision, confidence)
        n, n_rows, n_trained = round(counts[-1].sum()), len(order), int(self.is_trained.sum())
        if not n:
            return "The model was trained on 100% of these texts. Calibrate on unseen rows."
        lower = (p / 100 for p in range(math.ceil(100 * precision) - 1, 0, -1))
        best = next((p for p in lower if self.threshold(p, confidence) < math.inf), None)
        end = f" These rows support precision={best}." if best else ""
        if n < n_rows:
            end += (
                f" Of the {n_rows:,} rows, {n_trained:,} have a text that the model was trained on "
                f"and {n_rows - n_trained - n:,} are copies of others, so those are no evidence."
            )
        surest = counts * (counts[-1].cumsum() - counts[-1] < n / 2)
        share = np.min(surest @ self.right[order] / surest.sum(axis=1))
        if share <= precision:
            return (
                f"Even in the half of the {n:,} calibration rows that the model is surest of, only "
                f"{share:.1%} are right. Train it on more labels, or fix wrong ones.{end}"
            )
        sizes = np.round(fewest * 1.1 ** np.arange(100))
        enough = sizes[_shows(precision, confidence, sizes, np.ceil(sizes * (1 - share) - 1e-6))]
        needed = max(2 * int(enough[0] if len(enough) else sizes[-1]), 2 * n)
        return (
            f"{n:,} calibration rows are too few to show it: that takes {fewest:,} accepted rows "
            f"without an error, and for this model about {needed:,} calibration rows.{end}"
        )


def like_new_rows(groups: np.ndarray, is_trained: np.ndarray) -> np.ndarray:
    """Return whether each row's text is new to the model, or so frequent that it will recur."""
    return ~is_trained | are_frequent(groups)


def _shows(precision: float, confidence: float, sizes: Any, errors: Any) -> np.ndarray:
    """The binomial test, in a form that takes fractions of rows."""
    right = np.maximum(sizes - errors, 1e-9)
    return special.betainc(right, errors + 1, precision) <= 1 - confidence


def _least_size(precision: float, risk: float, errors: Any) -> Any:
    """Return the fewest rows with which that many `errors` pass the test."""
    return np.ceil(special.bdtrin(errors, risk, 1 - precision) - 1e-9)


def _worth_testing(
    sizes: np.ndarray, precision: float, risk: float, start: float, stop: float
) -> np.ndarray:
    """Return the places of the `sizes` at which one more error passes, and of the last size.

    A test between two of those would fail more often than either, and so end the sequence early.
    """
    errors = np.unique(np.linspace(0, sizes[-1] * (1 - precision) + 1, _MOST_TESTS).round())
    least = _least_size(precision, risk, errors)
    least = least[max(least.searchsorted(start, "right") - 1, 0) :]
    least = least[(least < stop) | (least == least[0])]
    return np.unique(sizes.searchsorted(least - 1e-6).clip(max=len(sizes) - 1))
