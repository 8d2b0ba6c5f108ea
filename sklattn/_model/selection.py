"""Choose which rows to accept, so that a promised share of them is right.

The threshold falls for as long as a binomial test rejects "too many accepted rows are wrong", and
stops at the first failure. Tests in a fixed sequence need no correction (Angelopoulos et al. 2021).
"""

import math
from typing import Any

import numpy as np
from scipy import stats

#: Known rows' familiarity is even from 0 to 1. That of unknown kinds is about Beta(this, 1).
UNKNOWN_SHAPE = 0.15
#: Rows of unknown kinds are expected in at least this share, even if the calibration had none.
LEAST_UNKNOWN_SHARE = 0.01


def chance_of_known(familiarity: Any, unknown_share: float) -> Any:
    """Return the probability that a row of that `familiarity` is of a class that the model has."""
    weight = (1 - unknown_share) * familiarity ** (1 - UNKNOWN_SHAPE)
    return weight / (weight + unknown_share * UNKNOWN_SHAPE)


def fewest_rows(precision: float, confidence: float) -> int:
    """Return how many rows, all of them right, it takes to show `precision`."""
    return math.ceil(math.log(1 - confidence) / math.log(precision))


def threshold(chances: np.ndarray, right: np.ndarray, precision: float, confidence: float) -> float:
    """Return the lowest of the rows' `chances` of being right to accept, or infinity."""
    order = np.argsort(-chances, kind="stable")
    chances, errors = chances[order], np.cumsum(~right[order])
    sizes = np.flatnonzero(np.diff(chances, append=-1) < 0) + 1  # equal rows go together
    sizes = sizes[sizes >= _first_size(chances, precision, confidence)]
    passes = stats.binom.cdf(errors[sizes - 1], sizes, 1 - precision) <= 1 - confidence
    passed = sizes[np.logical_and.accumulate(passes)]
    return float(chances[passed[-1] - 1]) if len(passed) else math.inf


def _first_size(chances: np.ndarray, precision: float, confidence: float) -> int:
    """Return the number of rows that is likeliest to pass, as the chances alone foretell.

    It is at most the surer half, since those chances may be too high.
    """
    spare = np.cumsum(chances - precision) / np.sqrt(np.arange(1, len(chances) + 1))
    return max(fewest_rows(precision, confidence), min(int(spare.argmax()) + 1, len(chances) // 2))


def what_would_do(
    chances: np.ndarray, right: np.ndarray, precision: float, confidence: float
) -> str:
    """Say why no row is accepted, and what would be enough."""
    n, fewest = len(right), fewest_rows(precision, confidence)
    lower = (p / 100 for p in range(math.ceil(100 * precision) - 1, 0, -1))
    best = next((p for p in lower if threshold(chances, right, p, confidence) < math.inf), None)
    instead = f" These rows support precision={best}." if best else ""
    surest = right[np.argsort(-chances, kind="stable")[: max(n // 2, 1)]]
    if surest.mean() <= precision:
        return (
            f"Even in the half of the {n:,} calibration rows that the model is surest of, only "
            f"{surest.mean():.1%} are right. Train it on more labels, or fix wrong ones.{instead}"
        )
    sizes = np.round(fewest * 1.1 ** np.arange(100))
    errors = np.ceil(sizes * (1 - surest.mean()))
    enough = sizes[stats.binom.cdf(errors, sizes, 1 - precision) <= 1 - confidence]
    needed = max(2 * int(enough[0] if len(enough) else sizes[-1]), 2 * n)
    return (
        f"{n:,} calibration rows are too few to show it: that takes {fewest:,} accepted rows "
        f"without an error, and for this model about {needed:,} calibration rows.{instead}"
    )
