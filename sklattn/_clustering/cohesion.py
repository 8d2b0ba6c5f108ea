"""Judge clusters by topic vectors that owe nothing to the model that made them."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from sklattn._text.corpus import Corpus
from sklattn._text.topics import sampled_rows, word_topics

#: More rows would only slow a score down.
_MOST_ROWS = 5_000
_TOPICS, _NEIGHBOURS = 64, 10


def judged_rows(n_rows: int) -> np.ndarray:
    """Return the rows on which every candidate is judged."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:_MOST_ROWS])


def topics_of_rows(corpus: Corpus) -> np.ndarray:
    """Return topic vectors from the words of these rows alone."""
    return word_topics(corpus, sampled_rows(len(corpus), 0), _TOPICS, seed=0)


def neighbours_by_topic(corpus: Corpus) -> np.ndarray:
    """Return each row's nearest rows by those vectors."""
    if not (n := min(_NEIGHBOURS, len(corpus) // 4)):
        return np.arange(len(corpus))[:, None]
    index = NearestNeighbors(n_neighbors=n).fit(topics_of_rows(corpus))
    return index.kneighbors(return_distance=False)


def cohesion(clusters: np.ndarray, neighbours: np.ndarray) -> float:
    """Return how much more often than by chance a row shares its cluster with its `neighbours`.

    Plain modularity favours many clusters, and its share of the possible favours two. This lies
    between them.
    """
    linked, n = clusters[neighbours], clusters.max() + 1
    chance = np.bincount(clusters, minlength=n) @ np.bincount(linked.ravel(), minlength=n)
    chance = chance / clusters.size / linked.size
    return float((np.mean(linked == clusters[:, None]) - chance) / np.sqrt(max(1 - chance, 1e-9)))
