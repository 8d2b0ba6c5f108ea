"""How alike two rows are: by their n-grams, their topics, and any encoder's states."""

import numpy as np
from sklearn.preprocessing import normalize

from sklattn._embeddings.cooccurrence import word_vectors
from sklattn._nn.inputs import Encoded
from sklattn._supervised.linear import features, most_features
from sklattn._supervised.model import Supervised
from sklattn._text.tfidf import Tfidf
from sklattn._text.topics import sampled_rows
from sklattn._training.topics import topics_of_words

_TOPICS = 64
#: Rows that are compared at once, which bounds the memory.
_CHUNK = 1_000


class RowKernel:
    """A kernel over the first `n_rows` of `text`.

    Its weights were chosen on the unlabelled rows of the few-labels benchmark.
    """

    def __init__(
        self, model: Supervised, text: Encoded, n_rows: int, are_ids: bool, seed: int
    ) -> None:
        corpus = text.corpus.take(np.arange(n_rows))
        tfidf = Tfidf.empty(are_ids).extended(corpus, most_features(model.spec.head))
        self.ngrams = features(tfidf, corpus).astype(np.float32) * np.float32(0.5**0.5)
        table = model.runner.weights().get("embedding/vector_table")
        topics = topics_of_words(text, sampled_rows(len(text.corpus), seed), table, _TOPICS, seed)
        if (sentences := text.sentence_embeddings()) is None:
            words = word_vectors(text.corpus, text.ids, _TOPICS, seed)[text.ids]
            main, weights = topics, (0.2, 0.5)
            others = [(normalize(text.corpus.counts().sign() @ words), 0.1)]
        else:  # how a text opens tells its kind, such as that of a question, apart from its topic
            main, weights = normalize(sentences), (0.7, 1.0)
            others = [(topics, 0.3), (normalize(text.opening_states()), 0.35)]
        self._main, self._main_weights = _centred(main[:n_rows]), weights
        self._others = np.hstack([_centred(view[:n_rows]) * own**0.5 for view, own in others])

    def matrix(self, n_rows: int) -> np.ndarray:
        """Return the kernel among the first `n_rows`."""
        found, columns = np.empty((n_rows, n_rows), np.float32), self.ngrams[:n_rows].T.tocsr()
        for rows in _chunks(0, n_rows):
            found[rows] = (self.ngrams[rows] @ columns).toarray() + self._dense(rows, n_rows)
        return found

    def of_later_rows(self, dual_coef: np.ndarray) -> np.ndarray:
        """Return the kernel of the remaining rows with the first ones, times their `dual_coef`."""
        n = len(dual_coef)
        if n == len(self._main):
            return dual_coef[:0]
        dense = [self._dense(rows, n) @ dual_coef for rows in _chunks(n, len(self._main))]
        return self.ngrams[n:] @ (self.ngrams[:n].T @ dual_coef) + np.vstack(dense)

    def _dense(self, rows: slice, n_others: int) -> np.ndarray:
        """Return the kernel without its n-grams. Close rows count far more than near ones."""
        cosines, (plain, close) = self._main[rows] @ self._main[:n_others].T, self._main_weights
        others = self._others[rows] @ self._others[:n_others].T
        return plain * cosines + close * np.exp(3 * (cosines - 1)) + others


def _centred(vectors: np.ndarray) -> np.ndarray:
    return normalize(vectors - vectors.mean(axis=0)).astype(np.float32)


def _chunks(start: int, stop: int) -> list[slice]:
    return [slice(first, min(first + _CHUNK, stop)) for first in range(start, stop, _CHUNK)]
