"""Pseudo-label unlabelled rows, by kernel ridge regression and self-training.

The kernel joins the rows' n-grams with their topic and word vectors, which all rows have shaped.
The linear part, fitted on the true labels alone, has a share in every pseudo-label.
Cross-validation on those labels chooses the rounds of self-training, or no pseudo-labels.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import special
from sklearn.preprocessing import normalize

from sklattn._data.dataset import Dataset, Labelled
from sklattn._embeddings.cooccurrence import word_vectors
from sklattn._limits import MAX_LABELS_FOR_SELF_TRAINING, MAX_PSEUDO_LABELS
from sklattn._model.fitted import Fitted
from sklattn._model.kernel_ridge import ridge_solver
from sklattn._model.linear import MARGIN, Linear, features, most_features
from sklattn._model.tasks import calibration
from sklattn._nn.inputs import Encoded
from sklattn._text.tfidf import Tfidf
from sklattn._training.plan import by_size
from sklattn._training.topics import topic_vectors

#: Unlabelled rows that self-training learns from. Its cost grows with their cube.
_POOL = 5_000
#: Each fold repeats all of self-training, so they are few. Chunks bound the kernel's memory.
_FOLDS, _CHUNK = 3, 1_000
#: From here on, the values were chosen on held-out rows of the few-labels benchmark.
_TOPICS, _RIDGE = 64, 0.3
#: The surest share of each class's pseudo-labels that each round learns from.
_ROUNDS = (0.5, 0.7)
#: A pseudo-label's weight beside a true label's: in self-training, and for the model.
_SELF_TRAINING_WEIGHT, _WEIGHT = 0.15, 0.3
#: The linear part's share of a score, and the factor at which scores become logits.
_LINEAR_SHARE, _LOGIT_SCALE = 0.4, 10.0
#: The % of the linear part's errors that pseudo-labels must avoid, by the number of labels. It
#: grows, because with more labels the network avoids some of them too.
_LEAST_GAIN = {300: 1, MAX_LABELS_FOR_SELF_TRAINING: 20}


class PseudoLabeler:
    """Knows the labelled rows, which come first in `text`, and the rows that follow them."""

    def __init__(self, model: Fitted, text: Encoded, data: Dataset, seed: int) -> None:
        head, n = model.spec.head, len(data.targets)
        self.head, self.seed = head, seed
        self.data, self.is_multiclass = data, head.task == "multiclass"
        self.wanted = np.eye(head.n_outputs)[data.targets] if self.is_multiclass else data.targets
        self.corpus = corpus = text.corpus.take(
            np.arange(min(len(text.corpus), n + MAX_PSEUDO_LABELS))
        )
        tfidf = Tfidf.empty(data.documents.kind == "ids")
        tfidf = tfidf.extended(corpus, most_features(head))
        self.ngrams = features(tfidf, corpus).astype(np.float32) * np.float32(0.5**0.5)
        table = model.runner.weights().get("embedding/vector_table")
        topics = topic_vectors(text, table, _TOPICS, seed)[: len(corpus)]
        self.topics = normalize(topics - topics.mean(axis=0))
        words = word_vectors(text.corpus, text.ids, _TOPICS, seed)[text.ids]
        usage = normalize(text.corpus.counts()[: len(corpus)].sign() @ words)
        self.usage = normalize(usage - usage.mean(axis=0)).astype(np.float32)
        basis = np.arange(min(len(corpus), n + _POOL))
        self.shares = _ROUNDS if self.is_multiclass else ()  # only one label a row is self-trained
        self.rounds, self.logit_scale = 0, _LOGIT_SCALE
        self.gram = np.empty((len(basis), len(basis)), np.float32)
        columns = self.ngrams[basis].T.tocsr()
        for rows in _chunks(basis):
            self.gram[rows] = (self.ngrams[rows] @ columns).toarray() + self._dense_kernel(
                rows, basis
            )

    @classmethod
    def if_useful(cls, model: Fitted, text: Encoded, data: Dataset, seed: int) -> Self | None:
        """Return a labeler, unless the labelled rows show that its pseudo-labels would not help."""
        n = len(data.targets)
        groups = text.corpus.take(np.arange(n)).duplicate_groups()
        if n > MAX_LABELS_FOR_SELF_TRAINING or groups.max() + 1 < _FOLDS:
            return None
        labeler = cls(model, text, data, seed)
        # Sorted by class and dealt in turn, so that each fold has its share of each.
        first = np.unique(groups, return_index=True)[1]
        order = np.argsort(labeler.wanted[first].argmax(axis=1), kind="stable")
        plain, *stages = labeler._cross_validated((np.argsort(order) % _FOLDS)[groups])
        errors = [labeler._errors(scores) for scores in stages]
        best = min(errors, key=np.mean)
        labeler.rounds = max(i for i, own in enumerate(errors) if _may_beat(own, best, 1.0))
        needed = labeler._errors(plain) * (1 - by_size(n, _LEAST_GAIN) / 100)
        if not _may_beat(errors[labeler.rounds], needed, 1.5):
            return None
        if labeler.is_multiclass:
            logits = _LOGIT_SCALE * stages[labeler.rounds]
            labeler.logit_scale /= calibration.temperature(logits, data.targets, data.weights)
        return labeler

    def completed(self, held: np.ndarray) -> Dataset:
        """Return the data with pseudo-labels, made without the `held` rows, after the true ones."""
        n, data = len(self.wanted), self.data
        known = np.setdiff1d(np.arange(n), held)
        alone = self._linear_scores(known)
        scores, dual_coef = list(self._stages(known, alone, self.rounds))[-1]
        basis, parts = np.arange(len(self.gram)), [scores[n:]]
        weights = self.ngrams[basis].T @ dual_coef
        for rows in _chunks(np.arange(len(basis), len(alone))):
            own = self.ngrams[rows] @ weights + self._dense_kernel(rows, basis) @ dual_coef
            parts.append(_with_linear_part(own + self._prior(known), alone[rows]))
        pseudo_labels = np.vstack(parts)
        confidence, soft = np.ones(len(pseudo_labels)), None
        if self.is_multiclass:
            probabilities = self._balanced(pseudo_labels, known)
            soft = np.vstack([self.wanted, probabilities], dtype=np.float32)
            pseudo_labels, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        elif self.head.task == "multilabel":  # each label keeps its share of the rows
            ranks = (-pseudo_labels).argsort(axis=0).argsort(axis=0)
            pseudo_labels = ranks + 0.5 < self._prior(known) * len(pseudo_labels)
        targets = np.concatenate([data.targets, pseudo_labels.astype(data.targets.dtype)])
        weights = np.append(data.weights, _WEIGHT * confidence)
        return replace(data, targets=targets, weights=weights, soft=soft)

    def _dense_kernel(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the kernel without its n-grams. Close topics count far more than near ones."""
        cosines = self.topics[rows] @ self.topics[others].T
        usage = self.usage[rows] @ self.usage[others].T
        return 0.2 * cosines + 0.5 * np.exp(3 * (cosines - 1)) + 0.1 * (usage + 1)

    def _prior(self, known: np.ndarray) -> np.ndarray:
        return np.average(self.wanted[known], axis=0, weights=self.data.weights[known])

    def _linear_scores(self, known: np.ndarray) -> np.ndarray:
        """Return every row's scores by a linear part that has learned only the `known` rows."""
        data, are_ids = self.data, self.data.documents.kind == "ids"
        rows = Labelled(
            self.corpus.take(known), data.targets[known], data.weights[known], 0 * known, are_ids
        )
        scores = Linear.fit(rows, self.head, self.seed).scores(self.corpus)
        return scores if self.head.task == "regression" else (scores / MARGIN + 1) / 2

    def _stages(
        self, known: np.ndarray, alone: np.ndarray, rounds: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the scores and dual coefficients of the rows in `gram`: at first, then each round.

        A round has two models. Each learns the pseudo-labels of one half of the pool and labels
        the other, so that no row confirms its own pseudo-label.
        """
        n, prior, weights = len(self.wanted), self._prior(known), self.data.weights[known]
        wanted, alone = self.wanted[known] - prior, alone[: len(self.gram)]
        dual_coef = np.zeros((len(self.gram), len(prior)), np.float32)
        dual_coef[known] = _solve(self.gram[np.ix_(known, known)], wanted, weights)
        scores = _with_linear_part(self.gram @ dual_coef + prior, alone)
        yield scores, dual_coef
        for share in self.shares[:rounds]:
            probabilities = self._balanced(scores[n:], known)
            pseudo_labels = np.eye(len(prior))[probabilities.argmax(axis=1)] - prior
            sure, halves = (
                _most_confident(probabilities, share),
                np.zeros((2, *dual_coef.shape), np.float32),
            )
            for half in (0, 1):
                own = sure[sure % 2 == half]
                rows = np.append(known, n + own)
                halves[half, rows] = _solve(
                    self.gram[np.ix_(rows, rows)],
                    np.vstack([wanted, pseudo_labels[own]]),
                    np.append(weights, np.full(len(own), _SELF_TRAINING_WEIGHT)),
                )
            dual_coef = halves.mean(axis=0)
            parts = (slice(n), dual_coef), (np.s_[n::2], halves[1]), (np.s_[n + 1 :: 2], halves[0])
            scores = np.empty_like(dual_coef)
            for index, theirs in parts:
                scores[index] = self.gram[index] @ theirs
            scores = _with_linear_part(scores + prior, alone)
            yield scores, dual_coef

    def _balanced(self, scores: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Return probabilities in which no class has outgrown its share of the `known` rows."""
        probabilities = special.softmax(self.logit_scale * scores.astype(np.float64), axis=1)
        prior = self._prior(known)
        # Other rows' shares differ from these by chance too, the more the fewer they are.
        trust = len(scores) / (len(scores) + len(known))
        prior = trust * prior + (1 - trust) * probabilities.mean(axis=0)
        for _ in range(20):
            probabilities = normalize(probabilities * prior / probabilities.mean(axis=0), "l1")
        return probabilities

    def _cross_validated(self, folds: np.ndarray) -> np.ndarray:
        """Return the labelled rows' scores: by the linear part alone, and then at each stage."""
        scores = np.zeros((2 + len(self.shares), *self.wanted.shape))
        for fold in range(_FOLDS):
            known, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            alone = self._linear_scores(known)
            stages = (own for own, _ in self._stages(known, alone, len(_ROUNDS)))
            scores[:, rows] = [own[rows] for own in (alone, *stages)]
        return scores

    def _errors(self, scores: np.ndarray) -> np.ndarray:
        if self.is_multiclass:
            return np.where(scores.argmax(axis=1) != self.data.targets, self.data.weights, 0)
        return self.data.weights * ((scores - self.wanted) ** 2).sum(axis=1)


def _with_linear_part(scores: np.ndarray, alone: np.ndarray) -> np.ndarray:
    return (1 - _LINEAR_SHARE) * scores + _LINEAR_SHARE * alone


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK)]


def _solve(gram: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ridge_solver(gram, _RIDGE / weights.clip(1e-6, 100))(wanted.astype(np.float32))


def _most_confident(probabilities: np.ndarray, share: float) -> np.ndarray:
    """Return that `share` of each class's rows in which it leads the second by most."""
    second, first = np.sort(np.log(probabilities + 1e-30), axis=1)[:, -2:].T
    classes = probabilities.argmax(axis=1)
    order, sizes = np.lexsort([second - first, classes]), np.bincount(classes)
    indices = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
    return order[indices < share * sizes[classes[order]]]


def _may_beat(errors: np.ndarray, others: np.ndarray, n_deviations: float) -> bool:
    """Return whether the rows' `errors` are lower than `others`, or higher only by chance."""
    excess = errors - others
    return bool(excess.mean() <= n_deviations * excess.std() / np.sqrt(len(excess)))
