"""Which rows are held out."""

import numpy as np

from sklattn._data.near_copies import are_frequent

#: More folds would each be more like the final model, but each costs most of a fit.
_FOLDS = 3


def split_rows(
    groups: np.ndarray, strata: np.ndarray, fraction: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return training and validation rows. A group stays whole, and each stratum trains.

    A stratum of two or more groups is on both sides, unless so many are rare that
    this would hold out far more than `fraction`.
    """
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    order = random.permutation(len(first))
    order = order[np.argsort(strata[first][order], kind="stable")]
    members = np.split(order, np.flatnonzero(np.diff(strata[first][order])) + 1)
    at_least = int(len(members) <= max(2, 2 * fraction * len(first)))
    held = np.zeros(len(first), dtype=bool)
    for stratum in members:
        share = int(fraction * len(stratum) + random.random())
        held[stratum[: min(max(share, at_least), len(stratum) - 1)]] = True
    # Equal texts with different labels could take a label's only rows with them.
    held[groups[~np.isin(strata, strata[~held[groups]])]] = False
    return np.flatnonzero(~held[groups]), np.flatnonzero(held[groups])


def split_traffic(
    groups: np.ndarray, fraction: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return training rows, and a sample that is like the rows to come, whatever its labels.

    A group stays whole, unless it is frequent: its text will come again, so it is on both sides.
    """
    units = np.where(are_frequent(groups), -1 - np.arange(len(groups)), groups)
    return split_rows(units, np.zeros_like(units), fraction, random)


def split_folds(
    groups: np.ndarray, strata: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    """Return the rows of each fold, or no folds if there are too few groups.

    A group stays whole, and each stratum is spread evenly. No fold has all rows of a stratum, so
    a class's only row is in none.
    """
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    order = random.permutation(len(first))
    numbers = (np.argsort(order[np.argsort(strata[first][order], kind="stable")]) % _FOLDS)[groups]
    folds = []
    for number in range(_FOLDS):
        held = numbers == number
        held &= ~np.isin(groups, groups[~np.isin(strata, strata[~held])])
        folds.append(np.flatnonzero(held))
    return folds if all(map(len, folds)) else []
