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

#: The parent of a shelf that has none.
TOP = -1
#: More parts would crowd a cluster's labels; more rows would only slow KMeans.
_MOST_PARTS, _ROWS_TO_SPLIT_ON = 5, 3_000
#: A part's name must be true of this share of its rows, and of this many.
_NAMED_SHARE, _NAMED_ROWS = 0.3, 8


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


def shelves(found: Clustering, namer: Namer) -> pd.DataFrame:
    """Return the tree of shelves, each followed by its parts, with its most typical rows first."""
    names = namer.of_clusters()
    records: list[tuple[Any, ...]] = []

    def add(parent: int, level: str, cluster: Any, inside: np.ndarray, name: Name) -> int:
        own = (
            found
            if level == "cluster"
            else Clustering(found.vectors, np.where(inside, 0, NOISE), None)
        )
        rows = np.flatnonzero(inside)
        rows = rows[
            np.argsort((distances if own is found else own.distances())[rows], kind="stable")
        ]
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
    table = pd.DataFrame(
        records, columns=["parent", "level", "cluster", "size", *Name._fields, "rows"]
    )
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
    """A part whose name is true of too few of its rows joins the part that is nearest to it."""
    parts = _parts(vectors, inside)
    while len(parts) > 1:
        names = namer.of_groups(parts, inside)
        least = np.maximum(_NAMED_SHARE, _NAMED_ROWS / np.sum(parts, axis=1))
        margins = [name.coverage for name in names] / least
        if margins[worst := int(margins.argmin())] >= 1:
            return list(zip(parts, names, strict=True))
        means = np.array([np.ravel(vectors[part].mean(axis=0)) for part in parts])
        distances = np.delete(np.linalg.norm(means - means[worst], axis=1), worst)
        nameless = parts.pop(worst)
        parts[distances.argmin()] |= nameless
        parts.sort(key=np.sum, reverse=True)
    return []


def _parts(vectors: Any, inside: np.ndarray) -> list[np.ndarray]:
    """Split the rows marked in `inside`, if they are many and differ, with the greatest first."""
    own = vectors[inside]
    seen = own[np.random.default_rng(0).permutation(own.shape[0])[:_ROWS_TO_SPLIT_ON]]
    n_parts = min(_MOST_PARTS, math.isqrt(own.shape[0] // 10), count_distinct(seen))
    if n_parts < 2:
        return []
    labels = np.full(len(inside), -1)
    labels[inside] = KMeans(n_parts, n_init=3, random_state=0).fit(seen).predict(own)
    return [labels == part for part in pd.Series(labels[inside]).value_counts().index]
