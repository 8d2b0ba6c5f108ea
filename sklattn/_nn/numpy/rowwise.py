"""The operations of `ops`, for a few rows: each row is multiplied on its own.

BLAS rounds a row by its place in a matrix. Here a text's result is the same, to the
last bit, alone and among others, and one text is spared the set-up of a large product.
"""

import numpy as np

from sklattn._nn.numpy import ops
from sklattn._nn.numpy.ops import *  # noqa: F403

BY_ROW = True
#: Past this many steps, the table's rows for all of a text would take much memory.
_LONG = 2_000


def matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:  # type: ignore[no-redef]
    return left @ right if left.ndim > 2 else (left[:, None] @ right)[:, 0]


def embedding_bag(  # type: ignore[no-redef]
    table: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    if rows.shape[1] > _LONG:
        return ops.embedding_bag(table, rows, weights)
    return (weights[:, :, None] @ table.take(rows, axis=0))[:, :, 0]
