"""The solvers behind the linear part's first fit."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from sklattn._data.sparse_rows import strongest

#: The regressor's penalty, which is that of the TF-IDF baseline.
ALPHA = 3.0
#: Among many classes, one learns from its own rows and at least this many others: the nearest,
#: and a third at random. The rest lie far outside its margin, and would change nothing.
_NEGATIVES, _NEGATIVES_PER_POSITIVE = 300, 5
#: The n-grams of a class by which its nearest rows are found. More are common ones, and slow.
_CENTROID_NGRAMS = 100
#: The z-score past which an n-gram is magnified. Chance passes it for one in two thousand.
_SIGNIFICANT = 3.5


def ridge(
    X: sparse.csr_matrix, y: np.ndarray, weights: np.ndarray, n_ngrams: int, magnify: bool
) -> np.ndarray:
    """Return the weights of a ridge regression, and then its bias."""
    from sklearn.linear_model import Ridge  # a server has no need of it

    X, zoom = _magnified(X, y, n_ngrams) if magnify else (X, 1.0)
    model = Ridge(ALPHA, solver="lsqr").fit(X, y.astype(np.float64), weights)
    return np.append(model.coef_ * zoom, model.intercept_)


def two_svms(
    X: sparse.csr_matrix,
    y: np.ndarray,
    weights: np.ndarray,
    n_ngrams: int,
    seed: int,
    magnify: bool,
) -> np.ndarray:
    """Return the mean of two SVMs' weights, then of their biases.

    The second reads each n-gram scaled by its naive Bayes ratio (Wang and Manning 2012).
    With `magnify`, both read the n-grams that clearly tell the classes apart magnified.
    """
    from sklearn.svm import LinearSVC

    held = sparse.csr_matrix((np.ones(X.nnz), X.indices, X.indptr), X.shape).T
    inside, outside = (held @ np.where(side, weights, 0) + 1 for side in (y, ~y))
    ratio = np.abs(np.log(inside / inside.sum() * outside.sum() / outside))
    X, zoom = _magnified(X, y, n_ngrams) if magnify else (X, 1.0)
    scaled = X.copy()
    is_ngram = X.indices < n_ngrams
    sizes = [
        np.linalg.norm(np.where(is_ngram, v, 0)) + 1e-9 for v in (X.data, X.data * ratio[X.indices])
    ]
    ratio *= sizes[0] / sizes[1]
    ratio[n_ngrams:] = 1
    scaled.data *= ratio[X.indices]
    total = np.zeros(X.shape[1] + 1)
    for features, factor, C in ((X, 1, 1.0), (scaled, ratio, 0.5)):
        svm = LinearSVC(C=C, dual=True, tol=0.1, max_iter=100, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(features, y, weights)
        total += np.append(svm.coef_[0] * factor * zoom, svm.intercept_)
    return total / 2


def _magnified(X: sparse.csr_matrix, y: np.ndarray, n_ngrams: int) -> tuple[Any, Any]:
    """Return X with its decisive n-grams scaled to weigh as much as all others, and the factors.

    Otherwise a thousand words that say nothing would drown one sentence that decides.
    """
    holds, frequency = X.astype(bool), X.getnnz(axis=0)
    variance = frequency * y.var() * (1 - frequency / len(y)) + 1
    excess = np.maximum(np.abs(holds.T @ (y - y.mean())) / np.sqrt(variance) - _SIGNIFICANT, 0)
    excess[n_ngrams:] = 0
    length = np.sqrt(X.data**2 @ excess[X.indices] / len(y)) + 0.05
    zoom = np.sqrt(1 + excess / length**2)
    return sparse.csr_matrix((X.data * zoom[X.indices], X.indices, X.indptr), X.shape), zoom


def svms_on_near_rows(
    X: sparse.csr_matrix,
    members: sparse.csr_matrix,
    weights: np.ndarray,
    n_ngrams: int,
    seed: int,
    magnify: bool,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield for each class the columns of X that it uses, and `two_svms` for those columns.

    `members` has a row for each class, which marks its rows of X.
    """
    random, by_column = np.random.default_rng(seed), X[:, :n_ngrams].T.tocsr()
    centroids = normalize(strongest(members @ X[:, :n_ngrams], _CENTROID_NGRAMS))
    for code in range(members.shape[0]):
        own = members[code].indices
        is_own = np.zeros(len(weights), dtype=bool)
        is_own[own] = True
        if not (weights[is_own].any() and weights[~is_own].any()):
            yield own[:0], np.array([1.0 if weights[is_own].any() else -1.0])
            continue
        others = np.flatnonzero(~is_own & (weights > 0))
        if len(others) > (n := max(_NEGATIVES, _NEGATIVES_PER_POSITIVE * len(own))):
            nearness = (centroids[code] @ by_column).toarray()[0, others]
            nearest = others[np.argpartition(-nearness, n)[: n - n // 3]]
            others = np.union1d(nearest, random.choice(others, n // 3))
        rows = np.append(own, others)
        near = X[rows]
        columns, indices = np.unique(near.indices, return_inverse=True)
        if not len(columns):
            yield columns, np.array([-1.0])
            continue
        near = sparse.csr_matrix((near.data, indices, near.indptr), (len(rows), len(columns)))
        n_used = int(columns.searchsorted(n_ngrams))
        yield columns, two_svms(near, is_own[rows], weights[rows], n_used, seed, magnify)
