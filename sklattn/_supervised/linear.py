"""A linear model over the TF-IDF of n-grams and the side columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from sklattn._nn.spec import Head
from sklattn._supervised import svm
from sklattn._supervised.kernel_ridge import blocks, ridge_step
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.sparse_rows import from_arrays, strongest, to_arrays
from sklattn._text.corpus import Corpus
from sklattn._text.tfidf import Matrix, Tfidf
from sklattn._threads import raise_if_cancelled

#: An SVM's margin of 1 is worth about this much as a logit.
MARGIN = 4.0
#: A side feature counts as a block of n-grams of this length.
_SIDE_SCALE = 0.5
#: In further training, an n-gram that this many rows held moves half as far as a new one.
_COMMON = 40
#: These hold the linear part to 64 MB. Rarer n-grams add little.
_MAX_FEATURES, _MAX_WEIGHTS = 500_000, 16_000_000
#: A fit samples its rows down to this many running words, and to this many times the outputs.
_MAX_WORDS, _MAX_WORK = 3_000_000, 100_000_000
#: Past this many words in the mean, a text is more than one passage, and most of it may be noise.
_LONG_TEXT = 200
#: The running words on which magnifying is tried: some hundred long texts, in a few seconds.
_TRIAL_WORDS = 600_000
#: With more classes, dense weights would have room for under 160,000 n-grams, so they are sparse.
MAX_DENSE_CLASSES = 100
#: Sparse weights leave out those below this, which move no logit by as much as a hundredth.
_NEGLIGIBLE = 0.02
#: In further training, a row moves the sparse weights of this many classes: its own and its rivals.
_RIVALS = 32


def most_features(head: Head) -> int:
    return _MAX_FEATURES if _is_sparse(head) else min(_MAX_FEATURES, _MAX_WEIGHTS // head.n_outputs)


def _are_long(rows: Labelled) -> bool:
    return len(rows.corpus.codes) > _LONG_TEXT * len(rows)


def _is_sparse(head: Head) -> bool:
    return head.task != "regression" and head.n_outputs > MAX_DENSE_CLASSES


@dataclass(frozen=True)
class Linear:
    """Each array has a column per output."""

    tfidf: Tfidf
    weights: Matrix
    side_weights: np.ndarray
    bias: np.ndarray
    #: Its part of the logits or standardised outputs. The network has the rest.
    share: float = 0.0

    @classmethod
    def fit(cls, rows: Labelled, head: Head, seed: int) -> Self:
        n_words = _MAX_WORDS if _is_sparse(head) else min(_MAX_WORDS, _MAX_WORK / head.n_outputs)
        sample = rows.sample(n_words, seed)
        own = rows[sample] if len(sample) < len(rows) else rows
        magnify = _are_long(own) and cls._magnifying_helps(own, head, seed)
        model = cls._solved(own, head, seed, magnify)
        if _are_long(rows):  # so many words are then few rows, and the others are needed too
            rest = np.random.default_rng(seed).permutation(np.setdiff1d(range(len(rows)), sample))
            for block in blocks(len(rest)) if len(rest) else ():
                model = model.updated(rows[rest[block]], head)
        return model

    @classmethod
    def _magnifying_helps(cls, rows: Labelled, head: Head, seed: int) -> bool:
        """Return whether a few n-grams decide the targets of long texts, as a trial shows.

        Where the evidence is spread over many words, as in film reviews, magnifying does harm.
        """
        sample = rows.distinct().at_most(_TRIAL_WORDS, seed)
        is_unseen = sample.splits == sample.splits.max()
        if min(is_unseen.sum(), (~is_unseen).sum()) < 2:
            return False
        seen, unseen = sample[np.flatnonzero(~is_unseen)], sample[np.flatnonzero(is_unseen)]

        def errors(magnify: bool) -> np.ndarray:
            scores = cls._solved(seen, head, seed, magnify).scores(unseen.corpus)
            if head.task == "multiclass":
                return (scores.argmax(axis=1) != unseen.targets).astype(float)
            predicted = scores if head.task == "regression" else scores > 0
            return ((predicted - unseen.targets) ** 2).sum(axis=1)

        gains = errors(False) - errors(True)
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))  # beyond chance

    @classmethod
    def _solved(cls, rows: Labelled, head: Head, seed: int, magnify: bool) -> Self:
        tfidf = Tfidf.empty(rows.are_ids).extended(rows.corpus, most_features(head))
        X, n, targets = features(tfidf, rows.corpus), len(tfidf), rows.targets
        if head.task == "regression":
            found = np.array([svm.ridge(X, y, rows.weights, n, magnify) for y in targets.T], "f4").T
            return cls(tfidf, found[:n].copy(), found[n:-1] * _SIDE_SCALE, found[-1].copy())
        is_binary = (head.task, head.n_outputs) == ("multiclass", 2)
        if targets.ndim == 2:
            members = sparse.csr_matrix(targets.T)
        else:
            entries = np.ones(len(rows)), (targets, np.arange(len(rows)))
            members = sparse.csr_matrix(entries, (head.n_outputs, len(rows)))[int(is_binary) :]
        by_class, bias = [], []
        for columns, found in svm.svms_on_near_rows(X, members, rows.weights, n, seed, magnify):
            raise_if_cancelled()
            own = (MARGIN * found[:-1], columns, [0, len(columns)])
            own = sparse.csr_matrix(own, (1, X.shape[1]), np.float32)
            most = _MAX_WEIGHTS // 2 // head.n_outputs
            by_class.append(strongest(_pruned(own), most) if _is_sparse(head) else own)
            bias.append(MARGIN * found[-1])
        if is_binary:
            by_class, bias = [-by_class[0], by_class[0]], [-bias[0], bias[0]]
        weights = sparse.vstack(by_class).T.tocsr()
        ngrams = weights[:n] if _is_sparse(head) else weights[:n].toarray()
        return cls(tfidf, ngrams, weights[n:].toarray() * _SIDE_SCALE, np.array(bias, np.float32))

    def updated(self, rows: Labelled, head: Head) -> Self:
        """Return a copy that has learned from further `rows`."""
        model = self.with_tfidf(self.tfidf.extended(rows.corpus, most_features(head)), head)
        for block in blocks(len(rows)):
            raise_if_cancelled()
            model = model._learned(rows[block], head)
        return model

    def with_tfidf(self, tfidf: Tfidf, head: Head) -> Self:
        """Return a copy with weights of its own, for an extension of its `tfidf`."""
        if _is_sparse(head):
            weights = sparse.csr_matrix(self.weights, copy=True)
            weights.resize(len(tfidf), head.n_outputs)
        else:
            weights = np.pad(self.weights, ((0, len(tfidf) - len(self.tfidf)), (0, 0)))
        return replace(self, tfidf=tfidf, weights=weights)

    def _learned(self, rows: Labelled, head: Head) -> Self:
        X, wanted = features(self.tfidf, rows.corpus), _wanted(rows, head)
        gap, is_number = wanted - self.scores(rows.corpus), head.task == "regression"

        def residuals(change: np.ndarray) -> np.ndarray:
            left = gap - change  # a label past its margin lacks nothing
            return left if is_number else np.where(left * wanted > 0, left, 0)

        row_weights, n = rows.weights / (svm.ALPHA if is_number else 1), len(self.tfidf)
        # The side features and the bias move as n-grams that are as common would.
        ngrams, side = X[:, :n], np.c_[X[:, n:].toarray(), np.ones(len(rows))]
        frequency = self.tfidf.n_rows * (side != 0).mean(axis=0)
        frequency[np.flatnonzero(~self.side_weights.any(axis=1))] = 0  # these are new
        side_moves = side / (1 + frequency / _COMMON)
        gram = (self.moves(ngrams) @ ngrams.T).toarray() + side_moves @ side.T
        dual_coef = ridge_step(gram, row_weights, residuals)
        change = (side_moves.T @ dual_coef).astype(np.float32)
        side_weights, bias = self.side_weights + _SIDE_SCALE * change[:-1], self.bias + change[-1]
        return replace(self.added(ngrams, dual_coef), side_weights=side_weights, bias=bias)

    def moves(self, ngrams: sparse.csr_matrix) -> sparse.csr_matrix:
        """Return how each row moves the weights: the less, the more rows held an n-gram."""
        moves = ngrams.copy()
        moves.data /= 1 + self.tfidf.frequency[moves.indices] / _COMMON
        return moves

    def added(self, ngrams: sparse.csr_matrix, dual_coef: np.ndarray) -> Self:
        """Add `dual_coef` of each row's `moves` to the weights. Dense ones change in place."""
        if isinstance(self.weights, np.ndarray):
            used = np.unique(ngrams.indices)
            self.weights[used] += self.moves(ngrams)[:, used].T @ dual_coef
            return self
        rows, outputs = np.nonzero(np.abs(dual_coef) >= _NEGLIGIBLE)
        kept = sparse.csr_matrix((dual_coef[rows, outputs], (rows, outputs)), dual_coef.shape)
        change = (self.moves(ngrams).T.tocsr() @ strongest(kept, _RIVALS)).astype(np.float32)
        return replace(self, weights=_pruned(self.weights + change))

    def converted(self, matrix: np.ndarray, shift: np.ndarray) -> Self:
        """Return a copy that gives ``scores @ matrix + shift``."""
        matrix = matrix.astype(np.float32)
        if isinstance(self.weights, np.ndarray):
            weights = self.weights @ matrix
        else:  # a new class starts with no weights, as the mean of the others' is not sparse
            weights = self.weights @ sparse.csr_matrix(matrix == 1, dtype=np.float32)
        bias = (self.bias @ matrix + shift).astype(np.float32)
        return replace(self, weights=weights, side_weights=self.side_weights @ matrix, bias=bias)

    def scores(self, corpus: Corpus) -> np.ndarray:
        scores = self.tfidf.times(corpus, self.weights)
        if corpus.side is not None:
            scores += corpus.side.astype(np.float64) @ self.side_weights
        return scores + self.bias

    def word_terms(self, corpus: Corpus, targets: np.ndarray, centred: bool) -> np.ndarray:
        """Split each row's score for its one of `targets` among its tokens.

        If `centred`, that score is less the mean of the row's scores.
        """
        means = np.ravel(self.weights.mean(axis=1)) if centred else np.zeros(len(self.tfidf))

        def weight_of(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            if not len(rows):  # SciPy would give a matrix for no indices
                return np.zeros(0)
            return np.ravel(self.weights[columns, targets[rows]]) - means[columns]

        return self.tfidf.by_token(corpus, weight_of)

    def state(self) -> dict[str, Any]:
        weights = self.weights if isinstance(self.weights, np.ndarray) else to_arrays(self.weights)
        return vars(self) | {"tfidf": self.tfidf.state(), "weights": weights}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        tfidf, weights = Tfidf(**state["tfidf"]), state["weights"]
        shape = len(tfidf), len(state["bias"])
        if isinstance(weights, list):
            weights = from_arrays(weights, shape)
        if weights.shape != shape:
            raise ValueError("The linear part's weights do not fit its n-grams.")
        return cls(**{**state, "tfidf": tfidf, "weights": weights})


def _pruned(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    """Drop the negligible weights, and the weakest past the limit, in place."""
    sizes, least = np.abs(weights.data), _NEGLIGIBLE
    if len(sizes) > _MAX_WEIGHTS:
        least = max(least, np.partition(sizes, -_MAX_WEIGHTS)[-_MAX_WEIGHTS])
    weights.data[sizes < least] = 0
    weights.eliminate_zeros()
    return weights


def features(tfidf: Tfidf, corpus: Corpus) -> sparse.csr_matrix:
    X = tfidf.transform(corpus)
    if corpus.side is None:
        return X
    return sparse.hstack([X, corpus.side * _SIDE_SCALE], format="csr")


def _wanted(rows: Labelled, head: Head) -> np.ndarray:
    """Return each row's numbers, or the margins that its labels ask for."""
    if head.task == "regression":
        return rows.targets
    targets = rows.targets
    has = targets if targets.ndim == 2 else targets[:, None] == np.arange(head.n_outputs)
    return np.where(has, np.int8(MARGIN), np.int8(-MARGIN))
