"""How the file holds large arrays: as they are, or in 8 bits that a runtime expands on loading."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sklattn._onnx import ops
from sklattn._onnx.tensor import Tensor, as_tensor


def quantized(values: np.ndarray, peaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return 8-bit `values`, and the scales at which 127 stands for their `peaks`."""
    scales = np.where(peaks > 0, peaks / 127, 1).astype(np.float32)
    return np.round(values / scales).astype(np.int8), scales


def row_peaks(table: np.ndarray) -> np.ndarray:
    return np.abs(table).max(axis=1, keepdims=True, initial=0)


def column_peaks(matrix: sparse.csr_matrix) -> np.ndarray:
    peaks = np.zeros(matrix.shape[1])
    np.maximum.at(peaks, matrix.indices, np.abs(matrix.data))
    return peaks


def integers(values: np.ndarray) -> Tensor:
    """Return numbers from 0 on as int64, stored in as few bytes as they need."""
    kind = next(
        k for k in (np.uint8, np.uint16, np.int64) if values.max(initial=0) <= np.iinfo(k).max
    )
    return as_tensor(values, kind).astype(np.int64)


@dataclass(frozen=True)
class SparseRows:
    """A sparse matrix of `width` columns, with an empty last row for what is unknown."""

    starts: Tensor
    lengths: Tensor
    columns: Tensor
    values: Tensor
    width: int


@dataclass(frozen=True)
class Storage:
    """Makes constants. With `compress`, the arrays must have been through `compressed`."""

    compress: bool

    def table(self, table: np.ndarray) -> Tensor:
        """Return a matrix. Its rows of zeros take no room."""
        peaks = row_peaks(table)
        used = np.flatnonzero(peaks)
        kept = np.pad(table[used], ((1, 0), (0, 0))).astype(np.float32)
        stored = as_tensor(kept)
        if self.compress:
            levels, scales = quantized(kept, row_peaks(kept))
            stored = as_tensor(levels).astype(np.float32) * scales
        return stored[integers(np.cumsum(peaks > 0) * (peaks[:, 0] > 0))]

    def sparse_rows(self, matrix: sparse.csr_matrix) -> SparseRows:
        """Return a sparse matrix."""
        lengths, columns = integers(np.append(np.diff(matrix.indptr), 0)), integers(matrix.indices)
        values = as_tensor(matrix.data, np.float32)
        if self.compress:
            peaks = column_peaks(matrix)
            levels, scales = (
                quantized(matrix.data, peaks[matrix.indices])[0],
                quantized(peaks, peaks)[1],
            )
            values = as_tensor(levels).astype(np.float32) * as_tensor(scales)[columns]
        starts = ops.cumsum(lengths, exclusive=True)
        return SparseRows(starts, lengths, columns, values, matrix.shape[1])
