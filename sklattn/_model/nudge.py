"""The smallest change of a linear model that puts some rows right."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

#: The rows of one call. Its time grows with their cube.
BLOCK = 1000
_ROUNDS = 10


def blocks(n_rows: int) -> list[np.ndarray]:
    """Return the rows of each call."""
    return np.array_split(np.arange(n_rows), -(-n_rows // BLOCK)) if n_rows else []


def solve_ridge(gram: np.ndarray, slack: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return each row's amount in a kernel ridge regression. It overwrites `gram`."""
    gram[np.diag_indices(len(gram))] += slack
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, wanted, check_finite=False)


def nudge(gram: np.ndarray, pull: np.ndarray, shortfall: Callable[[Any], np.ndarray]) -> np.ndarray:
    """Return how much of each row's features to add to the weights of each output.

    `gram` holds the rows' inner products. ``shortfall(change)`` is what each row's outputs
    still lack after a `change`, and `pull` weighs its square against that of the weights.
    """
    slack = 1 / np.maximum(pull, 1e-9)
    factor, change = linalg.cho_factor(gram + np.diag(slack)), 0.0
    for _ in range(_ROUNDS):  # kernel ridge regression, on targets that a margin lets move
        wanted = change + shortfall(change)
        amounts = linalg.cho_solve(factor, wanted)
        change = wanted - slack[:, None] * amounts
    return amounts
