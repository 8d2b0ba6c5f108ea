"""Kernel ridge regression, and with it the smallest change that puts some rows of a model right."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

#: The rows of one step. Its time grows with their cube, and more steps forget more.
_BLOCK = 1000
#: Targets that a margin lets move have mostly converged after this many solutions.
_ROUNDS = 10


def blocks(n_rows: int) -> list[np.ndarray]:
    """Return the rows of each step."""
    return np.array_split(np.arange(n_rows), -(-n_rows // _BLOCK))


def ridge_solver(gram: np.ndarray, penalties: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return what maps targets to the rows' dual coefficients. It overwrites `gram`."""
    gram[np.diag_indices(len(gram))] += penalties
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return partial(linalg.cho_solve, factor, check_finite=False)


def ridge_step(
    gram: np.ndarray, row_weights: np.ndarray, residuals: Callable[[Any], np.ndarray]
) -> np.ndarray:
    """Return how much of each row's features to add to the weights of each output.

    `gram` holds the rows' inner products. ``residuals(change)`` is what each row's outputs still
    lack after a `change`, and `row_weights` weigh its square against that of the model's weights.
    """
    penalties = 1 / np.maximum(row_weights, 1e-9)
    solve, change = ridge_solver(np.asfortranarray(gram).T, penalties), 0.0
    for _ in range(_ROUNDS):
        targets = change + residuals(change)
        dual_coef = solve(targets)
        change = targets - penalties[:, None] * dual_coef
    return dual_coef
