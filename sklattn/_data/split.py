"""Which rows are held out."""

import numpy as np

from sklattn._data.near_copies import are_frequent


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
    rows = holdable(held[groups], groups, strata)
    return np.setdiff1d(np.arange(len(groups)), rows), rows


def split_traffic(
    groups: np.ndarray, fraction: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return training rows, and a sample that is like the rows to come, whatever its labels.

    A group stays whole, unless it is frequent: its text will come again, so it is on both sides.
    """
    units = np.where(are_frequent(groups), -1 - np.arange(len(groups)), groups)
    return split_rows(units, np.zeros_like(units), fraction, random)


def fold_numbers(
    groups: np.ndarray, strata: np.ndarray, n_folds: int, random: np.random.Generator
) -> np.ndarray:
    """Return each row's fold. A group stays whole, and each stratum is spread evenly."""
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    order = random.permutation(len(first))
    return (np.argsort(order[np.argsort(strata[first][order], kind="stable")]) % n_folds)[groups]


def holdable(is_held: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return the held rows, but for the groups without which a stratum would have no other row."""
    return np.flatnonzero(is_held & ~np.isin(groups, groups[~np.isin(strata, strata[~is_held])]))
