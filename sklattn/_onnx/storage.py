"""How the file holds large arrays: as they are, or in 8 bits that a runtime expands on loading."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sklattn._onnx import ops
from sklattn._onnx.tensor import Tensor, as_tensor
from sklattn._text.tfidf import Matrix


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
    greatest = values.max(initial=0)
    kind = next(k for k in (np.uint8, np.uint16, np.int64) if greatest <= np.iinfo(k).max)
    return as_tensor(values, kind).astype(np.int64)


def truths(values: np.ndarray) -> Tensor:
    """Return 0 or 1 as int64 for each of `values`, which are stored as bits."""
    bits = as_tensor(np.packbits(values)).astype(np.int64)[:, None] / 2 ** np.arange(7, -1, -1) & 1
    return ops.reshape(bits, [-1])[: len(values)]


def places_among(keys: Tensor, known: np.ndarray) -> Tensor:
    """Return where `keys` stand among sorted `known` ones of 32 bits, or the place after the last.

    The file holds two bytes of each. A runtime makes a hash table of them on loading.
    """
    counts = integers(np.bincount(known >> 16, minlength=2**16))
    stored = ops.ranges(counts, counts)[1] * 2**16 + integers(known % 2**16)
    shift = 31 - len(known).bit_length()  # so that most buckets hold one key or none
    width = np.bincount(known >> shift).max(initial=1)
    sizes = ops.bincount(stored / 2**shift, as_tensor(2 ** (32 - shift)))
    firsts = ops.cumsum(sizes, exclusive=True).astype(np.int32)[keys / 2**shift]
    padded = ops.concatenate([stored, np.full(width, 2**32)])
    places = firsts.astype(np.int64)
    rivals = ops.reshape(padded[ops.reshape(places[:, None] + np.arange(width), [-1])], [-1, width])
    places += ops.sum((rivals < keys[:, None]).astype(np.int64), 1)
    return ops.where(ops.concatenate([padded, [2**32]])[places] == keys, places, len(known))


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

    def dense_rows(self, matrix: Matrix, rows: Tensor) -> tuple[Tensor, Any]:
        """Return those `rows` of a matrix with a last row of zeros, and the scales of its columns.

        A sparse one is stored as such, and a runtime fills it in on loading.
        """
        if isinstance(matrix, np.ndarray):
            return as_tensor(np.pad(matrix, ((0, 1), (0, 0))), np.float32)[rows], 1.0
        is_used, width = np.append(np.diff(matrix.indptr) > 0, False), matrix.shape[1]
        lengths, (levels, scales) = np.diff(matrix.indptr)[is_used[:-1]], self._values(matrix)
        owners = ops.ranges(integers(lengths), integers(lengths))[1] + 1
        zeros = ops.full(as_tensor((len(lengths) + 1) * width), 0, levels.dtype)
        filled = ops.scatter(zeros, owners * width + integers(matrix.indices), as_tensor(levels))
        numbers = ops.cumsum(truths(is_used)) * truths(is_used)
        return ops.reshape(filled, [-1, width])[numbers[rows]].astype(np.float32), scales

    def _values(self, matrix: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the stored values of `matrix`, and what those of each column are multiplied by."""
        if not self.compress:
            return matrix.data.astype(np.float32), np.ones(matrix.shape[1], np.float32)
        peaks = column_peaks(matrix)
        return quantized(matrix.data, peaks[matrix.indices])[0], quantized(peaks, peaks)[1]

    def sparse_rows(self, matrix: sparse.csr_matrix) -> SparseRows:
        lengths, columns = integers(np.append(np.diff(matrix.indptr), 0)), integers(matrix.indices)
        levels, scales = self._values(matrix)
        values = as_tensor(levels).astype(np.float32) * as_tensor(scales)[columns]
        starts = ops.cumsum(lengths, exclusive=True)
        return SparseRows(starts, lengths, columns, values, matrix.shape[1])
