"""Choosing how many clusters to make.

Cohesion alone cuts a few broad classes into many parts, and stability alone merges many
classes into two. Their product does neither.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd, row_norms

from sklattn._clustering.cohesion import cohesion
from sklattn._limits import MAX_COMPARED_ROWS

#: A row's neighbours are this share of the rows, and at least that many. The share and the
#: stability's power were chosen on the sets of the clustering benchmark.
_NEIGHBOUR_SHARE, _FEWEST_NEIGHBOURS, _STABILITY_POWER = 0.02, 5, 1 / 3
#: More halvings and starts of KMeans steady the scores, and the time grows with them.
_HALVINGS, _STARTS, _LAST_STARTS = 3, 3, 10
#: Each number tried is about this many times the one before, as near ones score alike.
_GROWTH = 1.2
#: Rows that a cluster needs to be tried at all, and that the sample should have for each.
_ROWS_PER_CLUSTER, _SAMPLED_PER_CLUSTER = 5, 20
#: To save time and memory: the features of the trials, and the rows of the last fit's starts.
_MOST_FEATURES, _ROWS_FOR_STARTS, _ROWS_TO_HASH = 128, 20_000, 10_000
#: The numbers of clusters by which an embedding is scored.
_LEVELS = (6, 9, 13, 20)
#: Copies fill a sample up to this many rows. More would make each row its own neighbours.
_FEWEST_ROWS = 100


def count_distinct(vectors: Any) -> int:
    """Return how many of `vectors` differ by more than rounding."""
    marks = vectors @ np.random.default_rng(0).normal(size=vectors.shape[1])
    return 1 + int(np.sum(np.diff(np.sort(marks)) > 1e-7 * row_norms(vectors).max()))


def clusters_at_several_levels(vectors: np.ndarray) -> list[np.ndarray]:
    """Return the rows' clusters by KMeans, for a few numbers of them from broad to fine.

    Equal vectors are split at random. Otherwise a model that gives only two different vectors
    would be judged on two broad clusters, which keep more links than any finer ones.
    """
    vectors = vectors + np.random.default_rng(0).normal(0, 1e-4, vectors.shape)
    most = max(1, len(vectors) // _ROWS_PER_CLUSTER)
    kmeans = (KMeans(k, n_init=_STARTS, random_state=0) for k in {min(k, most) for k in _LEVELS})
    return [own.fit_predict(vectors) for own in kmeans]


def best_partition(
    X: Any,
    weights: np.ndarray,
    fewest: int,
    most: int,
    sample_size: int,
    random: np.random.Generator,
) -> tuple[pd.DataFrame, KMeans]:
    """Return the scores of the numbers tried on a sample, and KMeans for the best on all rows."""
    size = max(sample_size, _SAMPLED_PER_CLUSTER * most)
    if min(size, int(np.count_nonzero(weights))) > MAX_COMPARED_ROWS:
        raise ValueError(
            f"max_clusters={most:,} would compare the numbers of clusters on "
            f"{min(size, X.shape[0]):,} rows, and the limit is {MAX_COMPARED_ROWS:,}. Lower "
            f"max_clusters to {MAX_COMPARED_ROWS // _SAMPLED_PER_CLUSTER:,}, or give "
            "MiniBatchKMeans the number."
        )
    X, weights = _merged(X, weights, random)
    n_rows = max(len(weights), min(round(weights.sum()), _FEWEST_ROWS))
    sample = X[_resample(weights, min(size, n_rows), random)]
    n_distinct = count_distinct(sample)
    fewest = min(fewest, n_distinct)
    most = max(fewest, min(most, n_distinct, sample.shape[0] // _ROWS_PER_CLUSTER))
    trials = _Trials(sample, random)
    steps = int(np.ceil(np.log(most / fewest) / np.log(_GROWTH)))
    tried = np.unique(np.geomspace(fewest, most, steps + 1).round()).astype(int).tolist()
    rows = {k: trials.score(k) for k in sorted({*tried, *range(fewest, min(most, 8) + 1)})}
    for _ in range(2):  # close in on the best
        best = max(rows, key=lambda k: rows[k][-1])
        below, above = [k for k in rows if k < best], [k for k in rows if k > best]
        between = {(best + max(below, default=best)) // 2, (best + min(above, default=best)) // 2}
        rows |= {k: trials.score(k) for k in sorted(between - set(rows))}
    columns = ["n_clusters", "cohesion", "stability", "score"]
    scores = pd.DataFrame([(k, *rows[k]) for k in sorted(rows)], columns=columns)
    best, seed = int(scores["n_clusters"][scores["score"].argmax()]), int(random.integers(2**31))
    kmeans = KMeans(best, n_init=_LAST_STARTS, random_state=seed)
    if len(weights) > (size := max(_ROWS_FOR_STARTS, sample.shape[0])):
        centres = kmeans.fit(X[_resample(weights, size, random)]).cluster_centers_
        kmeans.set_params(init=centres, n_init=1)
    return scores, kmeans.set_output(transform="default").fit(X, sample_weight=weights)


def _merged(X: Any, weights: np.ndarray, random: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Return each distinct row once with its total weight, in an order that X's has no part in."""
    rows = np.flatnonzero(weights)
    salts = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64)
    digests = np.zeros(X.shape[0], dtype=np.uint64)
    for start in range(0, X.shape[0], _ROWS_TO_HASH):
        part = sparse.coo_matrix(X[start : start + _ROWS_TO_HASH])
        hashes = pd.util.hash_array(part.data.astype(np.float64).view(np.uint64) ^ salts[part.col])
        np.add.at(digests, start + part.row, np.where(part.data != 0, hashes, 0))
    _, first, groups = np.unique(digests[rows], return_index=True, return_inverse=True)
    order = random.permutation(len(first))
    return X[rows[first[order]]], np.bincount(groups, weights[rows])[order]


def _resample(weights: np.ndarray, n: int, random: np.random.Generator) -> np.ndarray:
    """Return `n` rows, each as often as its weight asks for to within one (systematic sampling)."""
    ends = np.cumsum(weights) / weights.sum() * n
    return ends.searchsorted(np.arange(n) + random.uniform(0.01, 0.99))


class _Trials:
    """Scores numbers of clusters, all on the same rows, neighbours and halves."""

    def __init__(self, rows: Any, random: np.random.Generator) -> None:
        self._seed, n_rows = int(random.integers(2**31)), rows.shape[0]
        if rows.shape[1] > _MOST_FEATURES:
            left, values, _ = randomized_svd(rows, _MOST_FEATURES, random_state=self._seed)
            rows = left * values
        self._rows = rows.toarray() if sparse.issparse(rows) else rows
        n_neighbours = min(max(_FEWEST_NEIGHBOURS, round(_NEIGHBOUR_SHARE * n_rows)), n_rows // 3)
        self._neighbours = np.arange(n_rows)[:, None]
        if n_neighbours:
            index = NearestNeighbors(n_neighbors=n_neighbours).fit(self._rows)
            self._neighbours = index.kneighbors(return_distance=False)
        self._halves = [np.array_split(random.permutation(n_rows), 2) for _ in range(_HALVINGS)]

    def score(self, k: int) -> tuple[float, float, float]:
        """Return the cohesion, the stability and the score of `k` clusters."""
        if k == 1:
            return 0.0, 1.0, 0.0
        linked = cohesion(self._labels(self._rows, k, _STARTS), self._neighbours)
        pairs = ([self._labels(self._rows[half], k, 2) for half in own] for own in self._halves)
        stability = np.mean([adjusted_mutual_info_score(*pair) for pair in pairs])
        return linked, stability, linked * np.maximum(stability, 0) ** _STABILITY_POWER

    def _labels(self, seen: np.ndarray, k: int, n_starts: int) -> np.ndarray:
        """Return the cluster of every row, by centres that are fitted on those `seen`."""
        kmeans = KMeans(min(k, count_distinct(seen)), n_init=n_starts, random_state=self._seed)
        return kmeans.fit(seen).predict(self._rows)
