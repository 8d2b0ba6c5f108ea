"""Round a model's large arrays to 8 bits, and drop the rows and weights that matter least."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from sklattn._model.fitted import Fitted
from sklattn._model.runner import Runner
from sklattn._onnx.storage import column_peaks, quantized, row_peaks
from sklattn._supervised.linear import Linear
from sklattn._supervised.model import Supervised
from sklattn._text.tfidf import Tfidf

#: The shares of their squares that the embedding's rows and the linear weights keep.
_TABLE_SHARE, _LINEAR_SHARE = 0.8, 0.9
#: Dropping any of this many rows, or weights, would save too little to risk an answer for.
_FEWEST_ROWS, _FEWEST_WEIGHTS = 12_000, 150_000


def compressed(model: Fitted) -> Fitted:
    """Return the model that a compressed file computes."""
    weights = dict(model.runner.weights())
    table, n_words = weights["embedding/word_table"], model.spec.n_words
    is_kept = _largest(np.sum(table**2, axis=1), _TABLE_SHARE, _FEWEST_ROWS)
    is_kept[:n_words] = np.arange(n_words) < len(model.tokenizer.vocabulary_)
    weights["embedding/word_table"] = table * is_kept[:, None]
    weights = {k: _rounded(v) if k.endswith("_table") else v for k, v in weights.items()}
    model = replace(model, runner=Runner(model.spec, weights))
    if not isinstance(model, Supervised):
        return model
    linear, store = model.linear and _pruned(model.linear), model.store
    if store:
        own, tfidf = store.prototypes, _coarser(store.tfidf)
        ngrams = _rounded_sparse(own.ngrams.T.tocsr()).T.tocsr()
        prototypes = replace(own, vectors=_rounded(own.vectors), ngrams=ngrams)
        store = replace(store, tfidf=tfidf, prototypes=prototypes)
        linear = linear and replace(linear, tfidf=tfidf)
    return replace(model, linear=linear, store=store)


def _largest(squares: np.ndarray, share: float, fewest: int) -> np.ndarray:
    """Mark the largest of `squares`, which have that `share` of their sum."""
    order = np.argsort(-squares, kind="stable")
    needed = np.searchsorted(np.cumsum(squares[order], dtype=np.float64), share * squares.sum())
    return np.isin(np.arange(len(squares)), order[: max(int(needed) + 1, fewest)])


def _coarser(tfidf: Tfidf) -> Tfidf:
    """Round the high counts of rows by a few percent, so that one byte tells them apart."""
    logs = np.log(np.maximum(tfidf.frequency, 1))
    step = max(logs.max(initial=0), 1) / 250
    frequency = np.exp((logs / step).round() * step).round().astype(np.float32)
    return Tfidf(tfidf.keys, frequency, tfidf.n_rows, tfidf.are_ids)


def _pruned(linear: Linear) -> Linear:
    """A weight matters by its size, and by how often its n-gram occurs."""
    weights = sparse.csr_matrix(linear.weights, copy=True)
    frequency = linear.tfidf.frequency.repeat(np.diff(weights.indptr))
    weights.data *= _largest(weights.data**2 * np.sqrt(frequency), _LINEAR_SHARE, _FEWEST_WEIGHTS)
    return replace(linear, weights=_rounded_sparse(weights))


def _rounded(table: np.ndarray) -> np.ndarray:
    return np.multiply(*quantized(table, row_peaks(table)))


def _rounded_sparse(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    matrix.data = np.multiply(*quantized(matrix.data, column_peaks(matrix)[matrix.indices]))
    matrix.eliminate_zeros()
    return matrix
