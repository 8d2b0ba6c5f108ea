"""Pseudo-label unlabelled rows, by kernel ridge regression and self-training.

A ridge regression on the true labels gives the first scores. Each round then averages them over
neighbouring rows, and predicts every row's from those of all the others, so that no row confirms
itself. Cross-validation on the true labels chooses the rounds, or no pseudo-labels at all.
The network itself would be too slow for that.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import linalg, sparse, special
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from sklattn._data.dataset import Dataset
from sklattn._limits import MAX_LABELS_FOR_SELF_TRAINING, MAX_PSEUDO_LABELS
from sklattn._nn.inputs import Encoded
from sklattn._supervised.kernel_ridge import ridge_solver
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks import calibration
from sklattn._supervised.training.row_kernel import RowKernel
from sklattn._text.corpus import Corpus
from sklattn._text.stop_words import function_words
from sklattn._text.words import is_wordlike
from sklattn._training.plan import by_size

#: Self-training runs on this many rows, of which at least the second number are unlabelled. Its
#: cost grows with their cube. Further rows are predicted from these.
_POOL, _LEAST_UNLABELLED = 4_000, 2_000
#: From here on, the values were chosen on the unlabelled rows of the few-labels benchmark.
_ROUNDS, _NEIGHBOURS, _HOPS = 2, 15, 3
#: The ridge penalties: for one row a class, which falls with more rows; at least; and in a round.
_FIRST_RIDGE, _LEAST_RIDGE, _RIDGE = 8.0, 0.3, 1.0
#: A row's own share beside its neighbours', and that of the first scores beside a round's.
_OWN_SHARE, _FIRST_SHARE = 0.3, 0.25
#: A true label's weight in a round, and a pseudo-label's for the model.
_TRUE_WEIGHT, _PSEUDO_WEIGHT = 2.0, 0.3
#: Standardised scores become logits at this factor, times the logarithm of the classes.
_LOGIT_SCALE = 3.0
#: A class's one row may be far from its texts, or near to all. So the classes' scores and totals
#: are evened out, by this negative power of the rows a class has. Real classes are often uneven.
_EVENING_POWER = -0.7
#: The % of the errors of n-grams alone that pseudo-labels must avoid, by the number of labels. It
#: grows, because with more labels the network avoids some of them too.
_LEAST_GAIN = {300: 1, MAX_LABELS_FOR_SELF_TRAINING: 20}
#: The classes' centres are found in this many steps, on scores that this many hops have averaged.
_CENTRING_STEPS, _CENTRING_HOPS = 10, 4
#: The words of the classes' names must be in at least this share of the unlabelled rows.
_LEAST_COVERED = 0.15


class PseudoLabeler:
    """Knows the labelled rows, which come first in `text`, and the rows that follow them."""

    def __init__(self, model: Supervised, text: Encoded, data: Dataset, seed: int) -> None:
        head, n = model.spec.head, len(data.targets)
        self.data, self.task, self.is_multiclass = data, head.task, head.task == "multiclass"
        self.wanted = np.eye(head.n_outputs)[data.targets] if self.is_multiclass else data.targets
        n_rows = min(len(text.corpus), n + MAX_PSEUDO_LABELS)
        self.kernel = RowKernel(model, text, n_rows, data.documents.kind == "ids", seed)
        gram = self.kernel.matrix(min(n_rows, max(_POOL, n + _LEAST_UNLABELLED)))
        self._to_labelled, self._graph = gram[:, :n].copy(), _neighbour_graph(gram)
        self._inverse = _ridge_inverse(gram)
        self.rounds = _ROUNDS
        #: The factor that turns scores into logits or numbers. Unmeasured, it is cautious.
        self.scale: float | np.ndarray = 0.6 if self.is_multiclass else 1.0
        self._sharpness = _LOGIT_SCALE * np.log(1 + head.n_outputs) if self.is_multiclass else 1.0

    @classmethod
    def if_useful(
        cls, model: Supervised, text: Encoded, data: Dataset, folds: list[np.ndarray], seed: int
    ) -> Self | None:
        """Return a labeler, unless the labelled rows show that its pseudo-labels would not help."""
        labeler, n = cls(model, text, data, seed), len(data.targets)
        if not folds:
            return labeler
        rows = np.concatenate(folds)
        plain, *stages = np.concatenate([labeler._unseen_scores(fold) for fold in folds], axis=1)
        errors = [labeler._errors(scores, rows) for scores in stages]
        best = min(errors, key=np.mean)
        labeler.rounds = max(i for i, own in enumerate(errors) if _may_beat(own, best, 1.0))
        needed = labeler._errors(plain, rows) * (1 - by_size(n, _LEAST_GAIN) / 100)
        if not _may_beat(errors[labeler.rounds], needed, 1.5):
            return None
        labeler.scale = labeler._best_scale(stages[labeler.rounds], rows)
        return labeler

    def completed(self, held: np.ndarray) -> Dataset:
        """Return the data with pseudo-labels, made without the `held` rows, after the true ones."""
        n, data = len(self.wanted), self.data
        known = np.setdiff1d(np.arange(n), held)
        scores = list(self._stages(known))[self.rounds]
        if len(later := self.kernel.of_later_rows(self._inverse @ scores.astype(np.float32))):
            scores = np.vstack([scores, later * calibration.growth(later, scores[n:])])
        scores, confidence, soft = self.scale * scores[n:], np.ones(len(scores) - n), None
        if self.is_multiclass:
            probabilities = special.softmax(self._sharpness * scores, axis=1)
            soft = np.vstack([self.wanted, probabilities], dtype=np.float32)
            pseudo_labels, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        elif self.task == "multilabel":  # each label keeps its share of the rows
            ranks = (-scores).argsort(axis=0).argsort(axis=0)
            pseudo_labels = ranks + 0.5 < self._mean(known) * len(scores)
        else:
            pseudo_labels = scores + self._mean(known)
        targets = np.concatenate([data.targets, pseudo_labels.astype(data.targets.dtype)])
        weights = np.append(data.weights, _PSEUDO_WEIGHT * confidence)
        return replace(data, targets=targets, weights=weights, soft=soft)

    def _mean(self, known: np.ndarray) -> np.ndarray:
        return np.average(self.wanted[known], axis=0, weights=self.data.weights[known])

    def _ridge(self, columns: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Return the scores of the rows that have those kernel `columns` with the `known` ones."""
        wanted = self.wanted[known]
        weights = self.data.weights[known].clip(1e-6, 100)
        ridge = _RIDGE
        centre = self._mean(known)
        if self.is_multiclass:  # half way to balanced classes
            counts, centre = wanted.sum(axis=0), 1 / wanted.shape[1]
            weights = weights * np.sqrt(counts.mean() / (wanted @ counts))
            ridge = max(_FIRST_RIDGE / counts.mean(), _LEAST_RIDGE)
        solve = ridge_solver(columns[known], ridge / weights)
        return columns @ solve((wanted - centre).astype(np.float32))

    def _stages(self, known: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the centred scores of the pool's rows: at first, and then after each round."""
        first = self._ridge(self._to_labelled[:, known], known)
        evening = (len(known) / self.wanted.shape[1]) ** _EVENING_POWER
        balance = np.ones(len(first))
        if self.is_multiclass:
            first, balance = self._recentred(first, evening)
            mean = np.average(first, 0, balance)
            spread = np.sqrt(np.average((first - mean) ** 2, 0, balance))
            first = _standardised(first / spread.clip(1e-3) ** evening)
        yield (scores := first)
        for _ in range(_ROUNDS):
            targets = self._targets(scores, known, evening, balance)
            mean = targets.mean(axis=0)
            targets = (targets - mean).astype(np.float32)
            targets[known] = _TRUE_WEIGHT * (self.wanted[known] - mean)
            # Ridge regression's leave-one-out predictions.
            learned = targets - self._inverse @ targets / self._inverse.diagonal()[:, None]
            if self.is_multiclass:
                learned = _standardised(learned + mean)
            else:
                learned *= first.std(axis=0) / (learned.std(axis=0) + 1e-9)
            scores = _FIRST_SHARE * first + (1 - _FIRST_SHARE) * learned
            if self.is_multiclass:
                scores, balance = self._recentred(scores, evening)
            yield scores

    def _recentred(self, scores: np.ndarray, evening: float) -> tuple[np.ndarray, np.ndarray]:
        """Return scores that are centred between the classes, and weights that balance those.

        The mean of all rows would lie inside a large class, and so give half of it to the others.
        """
        smooth, centre = scores, np.zeros(scores.shape[1])
        for _ in range(_CENTRING_HOPS):
            smooth = self._graph @ smooth
        for _ in range(_CENTRING_STEPS):  # as in k-means
            classes = (smooth - centre).argmax(axis=1)
            balance = 1 / (np.bincount(classes)[classes] + 2)
            centre = evening * np.average(smooth, 0, balance)
        return _standardised(scores - centre), balance

    def _targets(
        self, scores: np.ndarray, known: np.ndarray, evening: float, balance: np.ndarray
    ) -> np.ndarray:
        """Return what a round learns: the rows' answers, averaged with their neighbours'."""
        if self.is_multiclass:
            own = special.softmax(self._sharpness * scores, axis=1)
        else:
            own = scores + self._mean(known)
        own[known] = self.wanted[known]
        smooth = own
        for _ in range(_HOPS):
            smooth = _OWN_SHARE * own + (1 - _OWN_SHARE) * (self._graph @ smooth)
        if not self.is_multiclass:
            return smooth
        sharp = normalize(smooth**2, "l1")
        return normalize(sharp / (np.average(sharp, 0, balance) + 1e-4) ** (evening / 2), "l1")

    def _unseen_scores(self, held: np.ndarray) -> np.ndarray:
        """Return the scores of the `held` rows: by n-grams alone, and then at each stage."""
        known = np.setdiff1d(np.arange(len(self.wanted)), held)
        ngrams = self.kernel.ngrams[: len(self.wanted)]
        plain = self._ridge((ngrams @ ngrams[known].T).toarray(), known)
        return np.array([scores[held] for scores in (plain, *self._stages(known))])

    def _best_scale(self, scores: np.ndarray, rows: np.ndarray) -> float | np.ndarray:
        """Ridge regression shrinks its scores, and self-training inflates them."""
        weights = self.data.weights[rows]
        if self.is_multiclass:
            logits = self._sharpness * scores
            return 1 / calibration.temperature(logits, self.data.targets[rows], weights)
        wanted = self.wanted[rows] - self._mean(rows)
        return (weights @ (scores * wanted) / (weights @ scores**2 + 1e-9)).clip(0.1, 10)

    def _errors(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weights = self.data.weights[rows]
        if self.is_multiclass:
            return np.where(scores.argmax(axis=1) != self.data.targets[rows], weights, 0)
        predicted = scores * self._best_scale(scores, rows) + self._mean(rows)
        return weights * ((predicted - self.wanted[rows]) ** 2).sum(axis=1)


def _standardised(scores: np.ndarray) -> np.ndarray:
    """Centre each row, and scale all so that a row's top score is about 1."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / (np.sqrt(np.mean(scores.max(axis=1) ** 2)) + 1e-9)


def _neighbour_graph(gram: np.ndarray) -> sparse.csr_matrix:
    """Return the matrix that averages over each row's nearest rows, and those it is nearest to."""
    k = min(_NEIGHBOURS, max(1, len(gram) // 20))
    graph = kneighbors_graph(gram.max() - gram, k, metric="precomputed")
    return normalize(sparse.csr_matrix(graph + graph.T), "l1")


def _ridge_inverse(gram: np.ndarray) -> np.ndarray:
    """Return the inverse of `gram` plus the penalty, and overwrite `gram`."""
    gram[np.diag_indices(len(gram))] += _RIDGE
    factor = linalg.cholesky(gram.T, overwrite_a=True, check_finite=False)
    upper = linalg.lapack.spotri(factor, overwrite_c=True)[0]
    upper += np.triu(upper, 1).T
    return upper


def _may_beat(errors: np.ndarray, others: np.ndarray, n_deviations: float) -> bool:
    """Return whether the rows' `errors` are lower than `others`, or higher only by chance."""
    excess = errors - others
    return bool(excess.mean() <= n_deviations * excess.std() / np.sqrt(len(excess)))


def require_known_names(corpus: Corpus, data: Dataset, classes: np.ndarray) -> None:
    """Refuse one row a class, unless the unlabelled rows use those rows' words.

    Without pretraining, nothing else links a name to its texts.
    """
    if len(targets := data.targets) > len(classes):
        return
    holds = corpus.counts().sign()
    names, others = holds[: len(targets)], holds[len(targets) :]
    is_empty = np.isin(corpus.words, list(function_words(data.documents.joined())))
    is_empty |= ~np.array(list(map(is_wordlike, corpus.words)))
    is_telling = (others.getnnz(axis=0) > 0) & ~is_empty
    unmet = classes[targets[names @ is_telling == 0]]
    covered = np.mean(others @ (is_telling & (names.getnnz(axis=0) == 1)) > 0)
    if len(unmet):
        cause = f"X_unlabeled never uses the words for {unmet[:10].tolist()}"
    elif covered < _LEAST_COVERED:
        cause = f"only {covered:.0%} of the rows of X_unlabeled use a word of just one class"
    else:
        return
    raise ValueError(
        f"X has one row for each class, and {cause}. A model without an encoder knows no other "
        'words for them. Set encoder="hf://sentence-transformers/all-MiniLM-L6-v2", describe '
        "each class in the words that its texts use, or label a few texts of each class."
    )
