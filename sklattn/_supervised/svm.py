"""The solvers behind the linear part's first fit."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances

from sklattn._supervised.sparse_rows import strongest

#: The regressor's penalty, which is that of the TF-IDF baseline.
ALPHA = 3.0
#: Nine in ten pairs of unrelated texts are at least this far apart, squared. A sample shows that.
_USUAL_DISTANCE, _COMPARED_ROWS = 2.5, 100
#: A class learns from its own rows and at least this many others: the nearest,
#: and a third at random. Most of the rest lie outside its margin, and would change nothing.
_NEGATIVES, _NEGATIVES_PER_POSITIVE = 300, 5
#: A class is solved at most this often, until few enough rows that it has not seen are inside its
#: margin. Rows just past the margin are taken too, as the next solution may need them.
_ROUNDS, _TOLERATED, _NEAR_MARGIN = 3, 0.25, 1.02
#: The n-grams of a class by which its nearest rows are found. More are common ones, and slow.
_CENTROID_NGRAMS = 100
#: The z-score past which an n-gram is magnified. Chance passes it for one in two thousand.
_SIGNIFICANT = 3.5


def ridge(
    X: csr_matrix, y: np.ndarray, weights: np.ndarray, n_ngrams: int, magnify: bool
) -> np.ndarray:
    """Return the weights of a ridge regression, and then its bias."""
    from sklearn.linear_model import Ridge  # a server has no need of it

    if not (X.nnz and weights.any() and np.ptp(y[weights > 0])):
        return np.append(np.zeros(X.shape[1]), np.average(y, weights=weights + 1e-12))
    # Shared text also lowers the IDF of its words in the rest, hence the square.
    alpha = ALPHA * max(_spread(X[:, :n_ngrams]) ** 2, 1e-4) if n_ngrams else ALPHA
    X, zoom = _magnified(X, y, n_ngrams) if magnify else (X, 1.0)
    model = Ridge(alpha, solver="lsqr", tol=1e-4 * alpha / ALPHA)
    model.fit(X, y.astype(np.float64), weights)
    return np.append(model.coef_ * zoom, model.intercept_)


def _spread(ngrams: csr_matrix) -> float:
    """Return 1, or less if rows differ in only a small part of their n-grams.

    Text that many rows share takes most of their length, and so shrinks what tells them apart.
    """
    sample = ngrams[:: -(-ngrams.shape[0] // _COMPARED_ROWS)]
    squares = euclidean_distances(sample, squared=True)
    different = squares[squares > 1e-4]
    return min(1.0, np.quantile(different, 0.1) / _USUAL_DISTANCE) if len(different) else 1.0


def _svms(
    X: csr_matrix, y: np.ndarray, weights: np.ndarray, n_ngrams: int, seed: int
) -> np.ndarray:
    """Return the mean of two SVMs' weights, and then of their biases.

    The second reads each n-gram scaled by its naive Bayes ratio (Wang and Manning 2012).
    """
    from sklearn.svm import LinearSVC  # a server has no need of it

    inside, outside = (_rows_holding(X, weights * side) + 1 for side in (y, ~y))
    ratio = np.abs(np.log(inside / inside.sum() * outside.sum() / outside))
    squares = np.bincount(X.indices, X.data**2, X.shape[1])[:n_ngrams]  # whose sum is to stay
    ratio *= (np.sqrt(squares.sum()) + 1e-9) / (np.sqrt(squares @ ratio[:n_ngrams] ** 2) + 1e-9)
    ratio[n_ngrams:], total = 1, np.zeros(X.shape[1] + 1)
    scaled = csr_matrix((X.data * ratio[X.indices], X.indices, X.indptr), X.shape)
    for features, factor, C in ((X, 1, 1.0), (scaled, ratio, 0.5)):
        svm = LinearSVC(C=C, dual=True, tol=0.1, max_iter=100, random_state=seed)
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            svm.fit(features, y, weights)
        total += np.append(svm.coef_[0] * factor, svm.intercept_) / 2
    return total


def _rows_holding(X: csr_matrix, weights: np.ndarray) -> np.ndarray:
    """Return for each column the total weight of the rows in which it is not 0."""
    return np.bincount(X.indices, weights.repeat(np.diff(X.indptr)), X.shape[1])


def _magnified(X: csr_matrix, y: np.ndarray, n_ngrams: int) -> tuple[Any, Any]:
    """Return X with its decisive n-grams scaled to weigh as much as all others, and the factors.

    Otherwise a thousand words that say nothing would drown one sentence that decides.
    """
    holds, frequency = X.astype(bool), X.getnnz(axis=0)
    variance = frequency * y.var() * (1 - frequency / len(y)) + 1
    excess = np.maximum(np.abs(holds.T @ (y - y.mean())) / np.sqrt(variance) - _SIGNIFICANT, 0)
    excess[n_ngrams:] = 0
    length = np.sqrt(X.data**2 @ excess[X.indices] / len(y)) + 0.05
    zoom = np.sqrt(1 + excess / length**2)
    return csr_matrix((X.data * zoom[X.indices], X.indices, X.indptr), X.shape), zoom


def svms_on_near_rows(
    X: csr_matrix, members: csr_matrix, weights: np.ndarray, n_ngrams: int, seed: int, magnify: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield for each class the columns of X that it uses, and its weights for those columns.

    `members` has a row for each class, which marks its rows of X. With `magnify`, the n-grams that
    clearly tell it from the others are magnified.
    """
    random, by_column = np.random.default_rng(seed), X[:, :n_ngrams].T.tocsr()
    centroids = strongest(members @ X[:, :n_ngrams], _CENTROID_NGRAMS)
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
        for _ in range(_ROUNDS):
            problem = X[rows], is_own[rows], weights[rows]
            columns, found = _on_used_columns(*problem, n_ngrams, seed, magnify)
            if len(rows) >= np.count_nonzero(weights):
                break
            scores = np.bincount(columns, found[:-1], X.shape[1])
            scores = np.where(is_own | (weights == 0), -np.inf, X @ scores + found[-1])
            if np.sum(np.delete(scores, rows) > -1) <= _TOLERATED * len(rows):
                break
            least = min(-_NEAR_MARGIN, np.partition(scores, -_NEGATIVES)[-_NEGATIVES])
            rows = np.append(own, np.flatnonzero(scores >= least))
        yield columns, found


def _on_used_columns(
    X: csr_matrix, y: np.ndarray, weights: np.ndarray, n_ngrams: int, seed: int, magnify: bool
) -> tuple[np.ndarray, np.ndarray]:
    is_used = np.bincount(X.indices, minlength=X.shape[1]) > 0
    if not len(columns := np.flatnonzero(is_used)):
        return columns, np.array([-1.0])
    indices, n_ngrams = (np.cumsum(is_used) - 1)[X.indices], int(is_used[:n_ngrams].sum())
    X = csr_matrix((X.data, indices, X.indptr), (len(y), len(columns)))
    X, zoom = _magnified(X, y, n_ngrams) if magnify else (X, 1.0)
    found = _svms(X, y, weights, n_ngrams, seed)
    return columns, np.append(found[:-1] * zoom, found[-1])
