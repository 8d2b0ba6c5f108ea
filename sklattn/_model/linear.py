"""A linear model over the TF-IDF of n-grams and the side columns."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from sklattn._data.dataset import Labelled
from sklattn._model.nudge import blocks, nudge
from sklattn._model.scorer import Scorer
from sklattn._spec import Head
from sklattn._text.corpus import Corpus
from sklattn._text.tfidf import Tfidf

#: An SVM's margin of 1 is worth about this much as a logit.
MARGIN = 4.0
#: A side feature counts as a block of n-grams of this length.
_SIDE_SCALE = 0.5
_RIDGE = 3.0
#: In further training, an n-gram that this many rows held moves half as far as a new one.
_COMMON = 40
_MAX_FEATURES, _MAX_WEIGHTS = 500_000, 16_000_000
#: A fit samples its rows down to this many running words, and to this many times the outputs.
_MAX_WORDS, _MAX_WORK = 3_000_000, 100_000_000
#: Past this many words times outputs, the solvers learn a tenth of it, and `updated` the rest.
_SVM_WORK = 12_000_000


def most_features(n_outputs: int) -> int:
    """Return how many n-grams a model with that many outputs keeps."""
    return min(_MAX_FEATURES, _MAX_WEIGHTS // n_outputs)


@dataclass(frozen=True)
class Linear(Scorer):
    """Each array has a column per output."""

    kind: ClassVar[str] = "linear"
    tfidf: Tfidf
    weights: np.ndarray
    side_weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, rows: Labelled, head: Head, seed: int) -> Self:
        rows = rows.at_most(min(_MAX_WORDS, _MAX_WORK / head.n_outputs), seed)
        if len(rows.corpus.codes) * head.n_outputs <= _SVM_WORK:
            return cls._solved(rows, head, seed)
        # Each output's SVM reads every row many times, while `updated` serves all outputs at once.
        order = np.random.default_rng(seed).permutation(len(rows))
        first = max(1, len(rows) * _SVM_WORK // (10 * len(rows.corpus.codes) * head.n_outputs))
        return cls._solved(rows[order[:first]], head, seed).updated(rows[order[first:]], head)

    @classmethod
    def _solved(cls, rows: Labelled, head: Head, seed: int) -> Self:
        tfidf = Tfidf.empty(rows.are_ids).extended(rows.corpus, most_features(head.n_outputs))
        X = features(tfidf, rows.corpus)
        weights = np.zeros((X.shape[1] + 1, head.n_outputs), dtype=np.float32)
        for output, y in enumerate(_wanted(rows, head).T):
            if head.task == "multiclass" and (output, head.n_outputs) == (1, 2):
                weights[:, 1] = -weights[:, 0]
            elif not (X.nnz and rows.weights.any() and np.ptp(y[rows.weights > 0])):
                weights[-1, output] = np.average(y, weights=rows.weights + 1e-12)
            elif head.task == "regression":
                weights[:, output] = _ridge(X, y, rows.weights)
            else:
                weights[:, output] = MARGIN * _svms(X, y > 0, rows.weights, len(tfidf), seed)
        n = len(tfidf)
        return cls(tfidf, weights[:n], weights[n:-1] * _SIDE_SCALE, weights[-1])

    def updated(self, rows: Labelled, head: Head) -> Self:
        model = self.with_tfidf(self.tfidf.extended(rows.corpus, most_features(head.n_outputs)))
        for block in blocks(len(rows)):
            model._learn(rows[block], head)
        return model

    def with_tfidf(self, tfidf: Tfidf) -> Self:
        """Return a copy with arrays of its own, for an extension of its `tfidf`."""
        weights = np.pad(self.weights, ((0, len(tfidf) - len(self.tfidf)), (0, 0)))
        own: dict[str, Any] = {"side_weights": self.side_weights.copy(), "bias": self.bias.copy()}
        return replace(self, tfidf=tfidf, weights=weights, **own)

    def _learn(self, rows: Labelled, head: Head) -> None:
        X, wanted = features(self.tfidf, rows.corpus), _wanted(rows, head)
        gap, is_number = wanted - self.scores(rows.corpus), head.task == "regression"

        def shortfall(change: np.ndarray) -> np.ndarray:
            return (gap - change) * (is_number | ((gap - change) * wanted > 0))

        pull = rows.weights / (_RIDGE if is_number else 1)
        n, freedom = len(self.tfidf), 1 / (1 + self.tfidf.n_rows / _COMMON)  # of what all rows have
        ngrams, side = X[:, :n], X[:, n:].toarray()
        gram = (self.moves(ngrams) @ ngrams.T).toarray() + freedom * (side @ side.T + 1)
        amounts = nudge(gram, pull, shortfall)
        self.add(ngrams, amounts)
        self.side_weights[:] += freedom * _SIDE_SCALE * side.T @ amounts
        self.bias[:] += freedom * amounts.sum(axis=0)

    def moves(self, ngrams: sparse.csr_matrix) -> sparse.csr_matrix:
        """Return how each row moves the weights: the less, the more rows held an n-gram."""
        moves = ngrams.copy()
        moves.data /= 1 + self.tfidf.frequency[moves.indices] / _COMMON
        return moves

    def add(self, ngrams: sparse.csr_matrix, amounts: np.ndarray) -> None:
        """Add `amounts` of each row's `moves` to the weights, in place."""
        used = np.unique(ngrams.indices)
        self.weights[used] += self.moves(ngrams)[:, used].T @ amounts

    def converted(self, matrix: np.ndarray, shift: np.ndarray) -> Self:
        matrix = matrix.astype(np.float32)
        return replace(
            self,
            weights=self.weights @ matrix,
            side_weights=self.side_weights @ matrix,
            bias=(self.bias @ matrix + shift).astype(np.float32),
        )

    def scores(self, corpus: Corpus) -> np.ndarray:
        scores = self.tfidf.times(corpus, self.weights)
        if corpus.side is not None:
            scores += corpus.side.astype(np.float64) @ self.side_weights
        return scores + self.bias

    def constant(self) -> np.ndarray:
        return self.bias

    def terms(
        self, corpus: Corpus, readout: np.ndarray, chosen: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        words = self.tfidf.by_token(corpus, self.weights @ readout, chosen)
        side = np.zeros((len(corpus), 0)) if corpus.side is None else corpus.side
        return words, side * (self.side_weights @ readout).T[chosen]

    def state(self) -> dict[str, Any]:
        return vars(self) | {"tfidf": self.tfidf.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        model = cls(**{**state, "tfidf": Tfidf(**state["tfidf"])})
        if model.weights.shape != (len(model.tfidf), len(model.bias)):
            raise ValueError("The linear part's weights do not fit its n-grams.")
        return model


def linear_part(scorers: tuple[Scorer, ...]) -> Linear | None:
    """Return the linear model among `scorers`."""
    return next((scorer for scorer in scorers if isinstance(scorer, Linear)), None)


def features(tfidf: Tfidf, corpus: Corpus) -> sparse.csr_matrix:
    X = tfidf.transform(corpus)
    if corpus.side is None:
        return X
    return sparse.hstack([X, sparse.csr_matrix(corpus.side * _SIDE_SCALE)], format="csr")


def _wanted(rows: Labelled, head: Head) -> np.ndarray:
    """Return each row's numbers, or the margins that its labels ask for."""
    if head.task == "regression":
        return rows.targets
    has = (
        rows.targets
        if rows.targets.ndim == 2
        else rows.targets[:, None] == np.arange(head.n_outputs)
    )
    return np.where(has, np.int8(MARGIN), np.int8(-MARGIN))


def _ridge(X: sparse.csr_matrix, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import Ridge  # a server has no need of it

    model = Ridge(_RIDGE, solver="lsqr").fit(X, y.astype(np.float64), weights)
    return np.append(model.coef_, model.intercept_)


def _svms(
    X: sparse.csr_matrix, y: np.ndarray, weights: np.ndarray, n_ngrams: int, seed: int
) -> np.ndarray:
    """Return the mean of two SVMs' weights, then of their biases.

    The second reads each n-gram scaled by its naive Bayes ratio (Wang and Manning 2012).
    """
    from sklearn.svm import LinearSVC

    held = sparse.csr_matrix((np.ones(X.nnz), X.indices, X.indptr), X.shape).T
    inside, outside = (held @ (weights * side) + 1 for side in (y, ~y))
    ratio = np.abs(np.log(inside / inside.sum() * outside.sum() / outside))
    scaled = X.copy()
    is_ngram = X.indices < n_ngrams
    sizes = [np.linalg.norm(v * is_ngram) + 1e-9 for v in (X.data, X.data * ratio[X.indices])]
    ratio *= sizes[0] / sizes[1]
    ratio[n_ngrams:] = 1
    scaled.data *= ratio[X.indices]
    total = np.zeros(X.shape[1] + 1)
    for features, factor, C in ((X, 1, 1.0), (scaled, ratio, 0.5)):
        svm = LinearSVC(C=C, dual=True, tol=0.1, max_iter=100, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(features, y, weights)
        total += np.append(svm.coef_[0] * factor, svm.intercept_)
    return total / 2
