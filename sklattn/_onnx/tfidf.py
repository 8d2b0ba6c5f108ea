"""The TF-IDF of `_text/tfidf.py`, and its products with the model's weights."""

from dataclasses import dataclass

import numpy as np

from sklattn._onnx import ops
from sklattn._onnx.storage import SparseRows, Storage, integers, places_among
from sklattn._onnx.tensor import Tensor, as_tensor
from sklattn._text.hashes import MAX_NGRAMS, joint_hashes
from sklattn._text.tfidf import Matrix, Tfidf

#: A row's entries are multiplied in blocks of this many, each by one product of matrices.
_BLOCK = 32


@dataclass(frozen=True)
class Entries:
    """Each distinct feature of each row. One that has no column has the number after the last.

    The columns are in the `order` of their keys, and the entries in that of their rows.
    """

    order: np.ndarray
    n_rows: Tensor
    rows: Tensor
    columns: Tensor
    #: As ``Tfidf.transform`` gives them, and as it does ``with_unseen``.
    values: Tensor
    with_unseen: Tensor

    def times(self, values: Tensor, weights: Matrix, storage: Storage) -> Tensor:
        """Return the product of the rows, with those `values`, and sparse `weights`."""
        matrix: SparseRows = storage.sparse_rows(weights[self.order])
        places, entry = ops.ranges(matrix.starts[self.columns], matrix.lengths[self.columns])
        targets = (self.rows * matrix.width)[entry] + matrix.columns[places]
        zeros = ops.full(self.n_rows * matrix.width, 0, np.float32)
        sums = ops.scatter(zeros, targets, values[entry] * matrix.values[places], "add")
        return ops.reshape(sums, [-1, matrix.width])

    def times_dense(self, weights: Matrix, storage: Storage) -> Tensor:
        """The same for `weights` of few columns, which are quicker to take whole."""
        sizes, width = ops.bincount(self.rows, self.n_rows), weights.shape[1]
        n_blocks = sizes / _BLOCK + 1
        firsts = ops.cumsum(n_blocks, exclusive=True)
        owners, n_places = ops.ranges(firsts, n_blocks)[1], ops.sum(n_blocks, 0) * _BLOCK
        gaps = firsts * _BLOCK - ops.cumsum(sizes, exclusive=True)
        places = ops.arange(ops.size(self.rows)) + gaps[self.rows]
        values = ops.scatter(ops.full(n_places, 0, np.float32), places, self.values)
        scattered = ops.scatter(ops.full(n_places, 0), places, self.columns)
        columns = ops.reshape(scattered, [-1, _BLOCK])
        found, scales = storage.dense_rows(weights[self.order], columns)
        terms = ops.reshape(ops.reshape(values, [-1, 1, _BLOCK]) @ found, [-1])
        targets = ops.reshape(owners[:, None] * width + np.arange(width), [-1])
        sums = ops.scatter(ops.full(self.n_rows * width, 0, np.float32), targets, terms, "add")
        return ops.reshape(sums, [-1, width]) * scales

    def sums(self, values: Tensor) -> Tensor:
        return ops.scatter(ops.full(self.n_rows, 0, np.float32), self.rows, values, "add")


def entries(
    tfidf: Tfidf, hashes: Tensor, ngrams: Tensor, steps: Tensor, rows: Tensor, n_rows: Tensor
) -> Entries:
    """Return the features of tokens, each of which is at one of `steps` of one of `rows`."""
    pairs = joint_hashes(ops.where(steps > 0, ops.shifted(hashes, -1), 1), hashes)
    skips = ops.where(steps > 1, joint_hashes(ops.shifted(hashes, -2), hashes), 0)
    slots = ops.concatenate([hashes[:, None], pairs[:, None], skips[:, None], ngrams], axis=1)
    keys = (slots & 2**31 - 1) * 2 + (rows[:, None] * 2**32 + (np.arange(3 + MAX_NGRAMS) > 1))
    joint, counts = ops.unique_counts(ops.reshape(keys, [-1])[ops.reshape(slots > 0, [-1])])
    rows, n = joint / 2**32, len(tfidf)
    order = np.argsort(tfidf.keys)
    columns = places_among(joint & 2**32 - 1, tfidf.keys[order])
    distinct, which = np.unique(np.append(tfidf.frequency[order], 0), return_inverse=True)
    idf = as_tensor(1 + np.log((1 + tfidf.n_rows) / (1 + distinct)), np.float32)[integers(which)]
    values = (ops.log(counts.astype(np.float32)) + 1) * idf[columns]
    known, blocks = values * (columns < n).astype(np.float32), 2 * rows + (joint & 1)

    def scaled_as(own: Tensor) -> Tensor:
        squares = ops.scatter(ops.full(2 * n_rows, 1e-30, np.float32), blocks, own * own, "add")
        return known / ops.sqrt(squares)[blocks]

    return Entries(order, n_rows, rows, columns, scaled_as(known), scaled_as(values))
