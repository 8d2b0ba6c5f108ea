"""Sparse matrices that are kept small, and their saved form."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse


def strongest(matrix: sparse.csr_matrix, n: int) -> sparse.csr_matrix:
    """Keep the `n` values of greatest magnitude in each row, in place."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > n):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argsort(np.abs(values), kind="stable")[:-n]] = 0
    matrix.eliminate_zeros()
    return matrix


def to_arrays(matrix: sparse.csr_matrix) -> list[np.ndarray]:
    return [matrix.data, matrix.indices, matrix.indptr]


def from_arrays(arrays: Sequence[np.ndarray], shape: tuple[int, int]) -> sparse.csr_matrix:
    matrix = sparse.csr_matrix(tuple(arrays), shape, copy=True)
    matrix.check_format()  # SciPy trusts the indices
    return matrix
