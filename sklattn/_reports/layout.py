"""Where the rows lie on the map."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

#: Fewer features and neighbours are quicker, and change a map of many rows little.
_MOST_FEATURES, _PERPLEXITY = 64, 20


def lay_out(vectors: Any) -> np.ndarray:
    """Return a point for each row, with both coordinates from 0 to 1."""
    n_rows = vectors.shape[0]
    if min(vectors.shape) > _MOST_FEATURES:
        with np.errstate(invalid="ignore"):  # rows that are all the same have no variance
            vectors = _principal_components(vectors, _MOST_FEATURES)
    vectors = np.asarray(vectors.toarray() if sparse.issparse(vectors) else vectors, np.float64)
    # A little noise parts equal rows, so that each can be pointed at.
    vectors = np.pad(vectors - vectors.mean(axis=0), ((0, 0), (0, 2)))
    vectors /= np.abs(vectors).max() or 1
    vectors += np.random.default_rng(0).normal(0, 1e-3, vectors.shape)
    points = _principal_components(vectors, 2) if n_rows > 1 else np.zeros((1, 2))
    if n_rows >= 10:
        points = _tsne(vectors, points * 1e-4 / points[:, 0].std())
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return 0.5 + points / (np.ptp(points, axis=0).max() or 1)


def _principal_components(vectors: Any, n: int) -> np.ndarray:
    return PCA(n, random_state=0).set_output(transform="default").fit_transform(vectors)


def _tsne(vectors: np.ndarray, start: np.ndarray) -> np.ndarray:
    try:  # scikit-learn's t-SNE takes several times as long on 20,000 rows
        from openTSNE import TSNE, affinity, nearest_neighbors
    except ImportError as error:
        raise ImportError("A map needs sklattn's extra 'plot' or 'explore'.") from error

    k = min(3 * _PERPLEXITY, len(vectors) - 1)
    distances, rows = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(vectors).kneighbors()
    index = nearest_neighbors.PrecomputedNeighbors(rows, distances)
    affinities = affinity.PerplexityBasedNN(perplexity=k / 3, knn_index=index)
    method = "fft" if len(vectors) > 5_000 else "bh"  # the faster of the two
    iterations = {"early_exaggeration_iter": 150, "n_iter": 300}
    tsne = TSNE(**iterations, negative_gradient_method=method, random_state=0)
    return np.array(tsne.fit(affinities=affinities, initialization=np.ascontiguousarray(start)))


def middle(points: np.ndarray) -> np.ndarray:
    """Return the one of `points` that lies among the most, even if the map cuts them in pieces."""
    some = points[:: -(-len(points) // 500)]
    return some[np.sqrt(np.abs(some[:, None] - some).sum(axis=2)).sum(axis=1).argmin()]
