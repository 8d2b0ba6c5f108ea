"""Choose which rows to accept, so that a promised share of them is right.

The threshold falls for as long as a binomial test rejects "too many accepted rows are wrong", and
stops at the first failure. Tests in a fixed sequence need no correction (Angelopoulos et al. 2021).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from sklattn._data.near_copies import are_frequent

#: Known rows' familiarity is even from 0 to 1. That of unknown kinds is about Beta(this, 1).
UNKNOWN_SHAPE = 0.15
#: Rows of unknown kinds are expected in at least this share, even if the calibration had none.
LEAST_UNKNOWN_SHARE = 0.01
#: The tests start within this share of the rows, as the chances that place them may be too high.
_LATEST_START = 0.6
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
        first = max(fewest_rows(precision, confidence), _best_size(chances, counts[-1], precision))
        ends = ends[sizes[-1, ends].round(6) >= first]
        passes = _shows(precision, confidence, sizes[:, ends], errors[:, ends]).all(axis=0)
        passed = ends[np.logical_and.accumulate(passes)]
        return float(chances[passed[-1]]) if len(passed) else math.inf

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
            return (
                "The model was trained on 100% of these texts. Calibrate on rows that it has not "
                "seen."
            )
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


def _best_size(chances: np.ndarray, counts: np.ndarray, precision: float) -> int:
    """Return the number of rows that is likeliest to pass, as the chances alone foretell."""
    sizes = counts.cumsum()
    spare = np.cumsum(counts * (chances - precision)) / np.sqrt(np.maximum(sizes, 1))
    return int(min(sizes[spare.argmax()], _LATEST_START * sizes[-1]) + 1e-6)
