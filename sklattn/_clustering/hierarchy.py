"""A cluster's typical rows, and the broader and narrower groups around the clusters."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from sklattn._clustering.n_clusters import count_distinct
from sklattn._clustering.names import Name, Namer
from sklattn._pipelines import NOISE, Clustering
from sklattn._text.words import split_words

#: The parent of a node that has none.
TOP = -1
#: More parts would crowd a cluster's labels; more rows would only slow KMeans.
_MOST_PARTS, _ROWS_TO_SPLIT_ON = 12, 3_000
#: A cluster of fewer rows is split only if that gives two parts that are not mixed.
_LARGE = 300


def exemplars(rows: Iterable[int], texts: Sequence[str], n: int) -> list[int]:
    """Return the first `n` of `rows` that are neither empty nor near-copies of one another."""
    found: dict[int, set[str]] = {}
    for row in rows:
        if len(found) >= n:
            break
        own = set(split_words(texts[row]))
        if own and all(len(own & other) < 0.8 * len(own | other) for other in found.values()):
            found[row] = own
    return list(found)


def cluster_tree(found: Clustering, namer: Namer) -> pd.DataFrame:
    """Return the groups, clusters and sub-clusters, each with its most typical rows first."""
    names = namer.of_clusters()
    records: list[tuple[Any, ...]] = []

    def add(parent: int, level: str, cluster: Any, inside: np.ndarray, name: Name) -> int:
        alone = Clustering(found.vectors, np.where(inside, 0, NOISE), None)
        own = distances if level == "cluster" else alone.distances()
        rows = np.flatnonzero(inside)
        rows = rows[np.argsort(own[rows], kind="stable")]
        records.append((parent, level, cluster, len(rows), *name, rows))
        return len(records) - 1

    distances, groups = found.distances(), _broad_groups(found)
    unions = [np.isin(found.clusters, group) for group in groups]
    for group, together, name in zip(groups, unions, namer.of_groups(unions), strict=True):
        broad = add(TOP, "broad", None, together, name)
        for cluster in group:
            inside = found.clusters == cluster
            parent = add(broad, "cluster", cluster, inside, names[cluster])
            for part, own in _named_parts(found.vectors, inside, namer):
                add(parent, "narrow", cluster, part, own)
    if (noise := found.clusters == NOISE).any():
        add(TOP, "cluster", NOISE, noise, names[NOISE])
    columns = ["parent", "level", "cluster", "size", *Name._fields, "rows"]
    table = pd.DataFrame(records, columns=columns)
    return table.astype({"cluster": "Int64"}).reset_index(names="shelf")


def _broad_groups(found: Clustering) -> list[np.ndarray]:
    """Join k clusters into about the square root of k groups, with the greatest first."""
    clusters, sizes = np.unique(found.clusters[found.clusters != NOISE], return_counts=True)
    groups = np.arange(len(clusters))
    if len(clusters) > 2:
        means = [np.ravel(found.vectors[found.clusters == c].mean(axis=0)) for c in clusters]
        n_groups = math.ceil(math.sqrt(len(clusters)))
        # By direction, or all the loose clusters would meet in the middle.
        directions = normalize(np.array(means) - np.average(means, axis=0, weights=sizes))
        groups = hierarchy.fcluster(hierarchy.ward(directions), n_groups, "maxclust") - 1
    order = np.argsort(-sizes, kind="stable")
    by_size = np.argsort(-np.bincount(groups, sizes), kind="stable")
    return [clusters[order[groups[order] == group]] for group in by_size]


def _named_parts(vectors: Any, inside: np.ndarray, namer: Namer) -> list[tuple[np.ndarray, Name]]:
    """Split the rows marked in `inside`, if they are many and differ, with the greatest first."""
    own = vectors[inside]
    if isinstance(own, np.ndarray):  # by direction, or a few odd rows would each get a part
        own = normalize(own - own.mean(axis=0))
    seen = own[np.random.default_rng(0).permutation(own.shape[0])[:_ROWS_TO_SPLIT_ON]]
    n_parts = min(_MOST_PARTS, math.isqrt(own.shape[0] // 10), count_distinct(seen))
    if n_parts < 2:
        return []
    labels = np.full(len(inside), -1)
    labels[inside] = KMeans(n_parts, n_init=3, random_state=0).fit(seen).predict(own)
    parts = [labels == part for part in pd.Series(labels[inside]).value_counts().index]
    names = namer.of_groups(parts, inside)
    is_split = own.shape[0] >= _LARGE or sum(not name.mixed for name in names) >= 2
    return list(zip(parts, names, strict=True)) if is_split else []
