"""Guess the targets of unlabelled rows, by kernel ridge regression and self-training.

The kernel joins the rows' n-grams with their topic and word vectors, which all rows have shaped.
The linear part, fitted on the true labels alone, keeps a say in every guess. Cross-validation on
those labels chooses the rounds of self-training, or no guesses at all.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import linalg, special
from sklearn.preprocessing import normalize

from sklattn._data.dataset import Dataset, Labelled
from sklattn._data.encoded import Encoded
from sklattn._fitting.settings import by_size
from sklattn._fitting.topics import topic_vectors
from sklattn._limits import MAX_GUESSED, MAX_LABELS_TO_GUESS_FROM
from sklattn._model import calibration
from sklattn._model.fitted import Fitted
from sklattn._model.linear import MARGIN, Linear, features, most_features
from sklattn._text.cooccurrence import word_vectors
from sklattn._text.tfidf import Tfidf

#: Unlabelled rows that self-training learns from. Its cost grows with their cube.
_POOL = 5_000
_TOPICS, _RIDGE, _FOLDS, _CHUNK = 64, 0.3, 3, 1_000
#: The surest share of each class's guesses that each round learns from.
_ROUNDS = (0.5, 0.7)
#: A guess's weight beside a true label's: in self-training, and for the model.
_OWN_WEIGHT, _WEIGHT = 0.15, 0.3
#: The linear part's share of a score.
_ANCHOR = 0.4
#: Scores become logits at about this factor.
_SHARPNESS = 10.0
#: The % of the linear part's errors that guesses must avoid. With more labels the network does too.
_LEAD = {300: 1, MAX_LABELS_TO_GUESS_FROM: 20}


class Guesser:
    """Knows the labelled rows, which come first in `text`, and the rows that follow them."""

    def __init__(self, model: Fitted, text: Encoded, data: Dataset, seed: int) -> None:
        head, n = model.spec.head, len(data.targets)
        self.head, self.seed = head, seed
        self.data, self.exclusive = data, head.task == "multiclass"
        self.wanted = np.eye(head.n_outputs)[data.targets] if self.exclusive else data.targets
        self.corpus = corpus = text.corpus.take(np.arange(min(len(text.corpus), n + MAX_GUESSED)))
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
        self.rounds, self.sharpness = 0, _SHARPNESS
        self.gram = np.empty((len(basis), len(basis)), np.float32)
        columns = self.ngrams[basis].T.tocsr()
        for rows in _chunks(basis):
            self.gram[rows] = (self.ngrams[rows] @ columns).toarray() + self._alike(rows, basis)

    @classmethod
    def if_useful(cls, model: Fitted, text: Encoded, data: Dataset, seed: int) -> Self | None:
        """Return a guesser, unless the labelled rows show that its guesses would not help."""
        n = len(data.targets)
        groups = text.corpus.take(np.arange(n)).duplicate_groups()
        if n > MAX_LABELS_TO_GUESS_FROM or groups.max() + 1 < _FOLDS:
            return None
        guesser = cls(model, text, data, seed)
        # Sorted by class and dealt in turn, so that each fold has its share of each.
        first = np.unique(groups, return_index=True)[1]
        order = np.argsort(guesser.wanted[first].argmax(axis=1), kind="stable")
        plain, *stages = guesser._cross_validated((np.argsort(order) % _FOLDS)[groups])
        errors = [guesser._errors(scores) for scores in stages]
        best = min(errors, key=np.mean)
        guesser.rounds = max(i for i, own in enumerate(errors) if _may_beat(own, best, 1.0))
        needed = guesser._errors(plain) * (1 - by_size("auto", n, _LEAD) / 100)
        if not _may_beat(errors[guesser.rounds], needed, 1.5):
            return None
        if guesser.exclusive:
            logits = _SHARPNESS * stages[guesser.rounds]
            guesser.sharpness /= calibration.temperature(logits, data.targets, data.weights)
        return guesser

    def completed(self, held: np.ndarray) -> Dataset:
        """Return the data with guesses after the true targets. The `held` rows have no say."""
        n, data = len(self.wanted), self.data
        known = np.setdiff1d(np.arange(n), held)
        alone = self._alone(known)
        scores, amounts = list(self._stages(known, alone, self.rounds))[-1]
        basis, parts = np.arange(len(self.gram)), [scores[n:]]
        weights = self.ngrams[basis].T @ amounts
        for rows in _chunks(np.arange(len(basis), len(alone))):
            own = self.ngrams[rows] @ weights + self._alike(rows, basis) @ amounts
            parts.append(_anchored(own + self._prior(known), alone[rows]))
        guesses = np.vstack(parts)
        sureness, soft = np.ones(len(guesses)), None
        if self.exclusive:
            probabilities = self._balanced(guesses, known)
            soft = np.vstack([self.wanted, probabilities], dtype=np.float32)
            guesses, sureness = probabilities.argmax(axis=1), probabilities.max(axis=1)
        elif self.head.task == "multilabel":  # each label keeps its share of the rows
            ranks = (-guesses).argsort(axis=0).argsort(axis=0)
            guesses = ranks + 0.5 < self._prior(known) * len(guesses)
        targets = np.concatenate([data.targets, guesses.astype(data.targets.dtype)])
        weights = np.append(data.weights, _WEIGHT * sureness)
        return replace(data, targets=targets, weights=weights, soft=soft)

    def _alike(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the kernel without its n-grams. Close topics count far more than near ones."""
        cosines = self.topics[rows] @ self.topics[others].T
        usage = self.usage[rows] @ self.usage[others].T
        return 0.2 * cosines + 0.5 * np.exp(3 * (cosines - 1)) + 0.1 * (usage + 1)

    def _prior(self, known: np.ndarray) -> np.ndarray:
        return np.average(self.wanted[known], axis=0, weights=self.data.weights[known])

    def _alone(self, known: np.ndarray) -> np.ndarray:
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
        """Yield the scores of the rows in `gram`, and their amounts: at first, then each round.

        A round has two models. Each learns the guesses for one half of the pool and guesses for
        the other, so that no row confirms its own guess.
        """
        n, prior, weights = len(self.wanted), self._prior(known), self.data.weights[known]
        wanted, alone = self.wanted[known] - prior, alone[: len(self.gram)]
        amounts = np.zeros((len(self.gram), len(prior)), np.float32)
        amounts[known] = _solve(self.gram[np.ix_(known, known)], wanted, weights)
        scores = _anchored(self.gram @ amounts + prior, alone)
        yield scores, amounts
        for share in _ROUNDS[: rounds * self.exclusive]:
            probabilities = self._balanced(scores[n:], known)
            guesses = np.eye(len(prior))[probabilities.argmax(axis=1)] - prior
            sure, halves = _surest(probabilities, share), np.zeros((2, *amounts.shape), np.float32)
            for half in (0, 1):
                own = sure[sure % 2 == half]
                rows = np.append(known, n + own)
                halves[half, rows] = _solve(
                    self.gram[np.ix_(rows, rows)],
                    np.vstack([wanted, guesses[own]]),
                    np.append(weights, np.full(len(own), _OWN_WEIGHT)),
                )
            amounts = halves.mean(axis=0)
            parts = (slice(n), amounts), (np.s_[n::2], halves[1]), (np.s_[n + 1 :: 2], halves[0])
            scores = np.empty_like(amounts)
            for place, theirs in parts:
                scores[place] = self.gram[place] @ theirs
            scores = _anchored(scores + prior, alone)
            yield scores, amounts

    def _balanced(self, scores: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Return probabilities in which no class has outgrown its share of the `known` rows."""
        probabilities = special.softmax(self.sharpness * scores.astype(np.float64), axis=1)
        prior = self._prior(known)
        # Other rows' shares differ from these by chance too, the more the fewer they are.
        trust = len(scores) / (len(scores) + len(known))
        prior = trust * prior + (1 - trust) * probabilities.mean(axis=0)
        for _ in range(20):
            probabilities = normalize(probabilities * prior / probabilities.mean(axis=0), "l1")
        return probabilities

    def _cross_validated(self, folds: np.ndarray) -> np.ndarray:
        """Return the labelled rows' scores: by the linear part alone, and then at each stage."""
        scores = np.zeros((2 + len(_ROUNDS) * self.exclusive, *self.wanted.shape))
        for fold in range(_FOLDS):
            known, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            alone = self._alone(known)
            stages = (own for own, _ in self._stages(known, alone, len(_ROUNDS)))
            scores[:, rows] = [own[rows] for own in (alone, *stages)]
        return scores

    def _errors(self, scores: np.ndarray) -> np.ndarray:
        if self.exclusive:
            return self.data.weights * (scores.argmax(axis=1) != self.data.targets)
        return self.data.weights * ((scores - self.wanted) ** 2).sum(axis=1)


def _anchored(scores: np.ndarray, alone: np.ndarray) -> np.ndarray:
    return (1 - _ANCHOR) * scores + _ANCHOR * alone


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK)]


def _solve(gram: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each row's amount in the ridge regression. It overwrites `gram`."""
    gram[np.diag_indices(len(gram))] += _RIDGE / weights.clip(1e-6, 100)
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, wanted.astype(np.float32), check_finite=False)


def _surest(probabilities: np.ndarray, share: float) -> np.ndarray:
    """Return that `share` of each class's rows in which it leads the second by most."""
    second, first = np.sort(np.log(probabilities + 1e-30), axis=1)[:, -2:].T
    classes = probabilities.argmax(axis=1)
    order, sizes = np.lexsort([second - first, classes]), np.bincount(classes)
    places = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
    return order[places < share * sizes[classes[order]]]


def _may_beat(errors: np.ndarray, others: np.ndarray, n_deviations: float) -> bool:
    """Return whether the rows' `errors` are lower than `others`, or higher only by chance."""
    excess = errors - others
    return bool(excess.mean() <= n_deviations * excess.std() / np.sqrt(len(excess)))
