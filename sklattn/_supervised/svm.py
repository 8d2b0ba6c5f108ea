"""The solvers behind the linear part's first fit."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from sklattn._supervised.sparse_rows import strongest

#: The regressor's penalty, which is that of the TF-IDF baseline.
ALPHA = 3.0
#: Nine in ten pairs of unrelated texts are at least this far apart, squared. A sample shows that.
_USUAL_DISTANCE, _COMPARED_ROWS = 2.5, 100
#: Among many classes, one learns from its own rows and at least this many others: the nearest,
#: and a third at random. The rest lie far outside its margin, and would change nothing.
_NEGATIVES, _NEGATIVES_PER_POSITIVE = 300, 5
#: A class is solved at most this often, until few enough rows that it has not seen are inside its
#: margin. Rows just past the margin are taken too, as the next solution may need them.
_ROUNDS, _TOLERATED, _NEAR_MARGIN = 3, 0.25, 1.02
#: The n-grams of a class by which its nearest rows are found. More are common ones, and slow.
_CENTROID_NGRAMS = 100
#: The z-score past which an n-gram is magnified. Chance passes it for one in two thousand.
_SIGNIFICANT = 3.5


def ridge(
    X: sparse.csr_matrix, y: np.ndarray, weights: np.ndarray, n_ngrams: int, magnify: bool
) -> np.ndarray:
    """Return the weights of a ridge regression, and then its bias."""
    from sklearn.linear_model import Ridge  # a server has no need of it

    # Shared text also lowers the IDF of its words in the rest, hence the square.
    alpha = ALPHA * max(_spread(X[:, :n_ngrams]) ** 2, 1e-4) if n_ngrams else ALPHA
    X, zoom = _magnified(X, y, n_ngrams) if magnify else (X, 1.0)
    model = Ridge(alpha, solver="lsqr", tol=1e-4 * alpha / ALPHA)
    model.fit(X, y.astype(np.float64), weights)
    return np.append(model.coef_ * zoom, model.intercept_)


def _spread(ngrams: sparse.csr_matrix) -> float:
    """Return 1, or less if rows differ in only a small part of their n-grams.

    Text that many rows share takes most of their length, and so shrinks what tells them apart.
    """
    sample = ngrams[:: -(-ngrams.shape[0] // _COMPARED_ROWS)]
    squares = euclidean_distances(sample, squared=True)
    different = squares[squares > 1e-4]
    return min(1.0, np.quantile(different, 0.1) / _USUAL_DISTANCE) if len(different) else 1.0


class OneVsRest:
    """Fits two SVMs for any class of the rows X, whose first `n_ngrams` columns are n-grams.

    The second reads each n-gram scaled by its naive Bayes ratio (Wang and Manning 2012).
    With `magnify`, both read the n-grams that clearly tell the classes apart magnified.
    """

    def __init__(
        self, X: sparse.csr_matrix, weights: np.ndarray, n_ngrams: int, seed: int, magnify: bool
    ) -> None:
        self._X, self._weights, self._n_ngrams = X, weights, n_ngrams
        self._seed, self._magnify = seed, magnify
        self._totals = _rows_holding(X, weights)
        self._squares = np.bincount(X.indices, X.data**2, X.shape[1])

    def fit(self, y: np.ndarray, earlier_scores: np.ndarray | None = None) -> np.ndarray:
        """Return the mean of the two SVMs' weights, then of their biases.

        A row past the margin changes nothing. So a small class is solved on some of the other
        rows, and then again with all that are inside the margin. The `earlier_scores` of a
        similar model say which rows to start with.
        """
        from sklearn.svm import LinearSVC  # a server has no need of it

        X, zoom = _magnified(self._X, y, self._n_ngrams) if self._magnify else (self._X, 1.0)
        ratio, rows = self._ratio(y, zoom), self._first_rows(y, earlier_scores)
        for _ in range(_ROUNDS):
            part = X if rows.all() else X[rows]
            total = np.zeros(X.shape[1] + 1)
            scaled = part.copy()
            scaled.data *= ratio[part.indices]
            for features, factor, C in ((part, 1, 1.0), (scaled, ratio, 0.5)):
                svm = LinearSVC(C=C, dual=True, tol=0.1, max_iter=100, random_state=self._seed)
                with (
                    warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
                    config_context(assume_finite=True, skip_parameter_validation=True),
                ):
                    svm.fit(features, y[rows], self._weights[rows])
                total += np.append(svm.coef_[0] * factor, svm.intercept_) / 2
            scores = X @ total[:-1] + total[-1]
            if np.sum(~rows & (scores > -1)) <= _TOLERATED * rows.sum():
                break
            rows = self._rows_inside(y, scores)
        return np.append(total[:-1] * zoom, total[-1])

    def _ratio(self, y: np.ndarray, zoom: Any) -> np.ndarray:
        """Return the naive Bayes ratios, scaled so that the n-grams keep their length."""
        own, n = _rows_holding(self._X[y], self._weights[y]), self._n_ngrams
        inside, outside = own + 1, self._totals - own + 1
        ratio = np.abs(np.log(inside / inside.sum() * outside.sum() / outside))
        squares = (self._squares * zoom**2)[:n]
        ratio *= (np.sqrt(squares.sum()) + 1e-9) / (np.sqrt(squares @ ratio[:n] ** 2) + 1e-9)
        ratio[n:] = 1
        return ratio

    def _first_rows(self, y: np.ndarray, earlier_scores: np.ndarray | None) -> np.ndarray:
        n = _n_negatives(int(y.sum()))
        if earlier_scores is not None and len(y) > 2 * n:
            return self._rows_inside(y, earlier_scores)
        if len(y) < 4 * n:
            return np.ones(len(y), dtype=bool)
        nearness = self._X @ np.ravel(self._X[y].sum(axis=0))
        chance = np.random.default_rng(self._seed).random(len(y))
        return y | self._highest(nearness, y, n) | self._highest(chance, y, n // 2)

    def _rows_inside(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return y | (scores > -_NEAR_MARGIN) | self._highest(scores, y, _NEGATIVES)

    def _highest(self, scores: np.ndarray, y: np.ndarray, n: int) -> np.ndarray:
        """Mark the `n` other rows with the highest scores, among those that have any weight."""
        scores = np.where(y | (self._weights == 0), -np.inf, scores)
        return scores >= np.partition(scores, -n)[-n]


def _n_negatives(n_positives: int) -> int:
    return max(_NEGATIVES, _NEGATIVES_PER_POSITIVE * n_positives)


def _rows_holding(X: sparse.csr_matrix, weights: np.ndarray) -> np.ndarray:
    """Return for each column the total weight of the rows in which it is not 0."""
    return np.bincount(X.indices, weights.repeat(np.diff(X.indptr)), X.shape[1])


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
    """Yield for each class the columns of X that it uses, and its weights for those columns.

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
        if len(others) > (n := _n_negatives(len(own))):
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
        yield columns, OneVsRest(near, weights[rows], n_used, seed, magnify).fit(is_own[rows])
