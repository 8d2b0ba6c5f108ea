"""Tables that explain the clusters of a fitted embed-and-KMeans pipeline.

Any pipeline works whose last step has ``transform``, giving distances to centres.
A ``row`` is a position in X, whatever its index.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils.validation import check_consistent_length

from sklattn._text.corpus import Corpus
from sklattn._text.documents import read_documents
from sklattn._text.words import fold, is_wordlike, split_words

__all__ = ["assignments", "attended_words", "keywords", "spread", "summary"]

_MAX_WORDS = 1000


def assignments(pipeline: Any, X: Any) -> pd.DataFrame:
    """Return each ``row``'s ``cluster`` and ``distance``, by cluster and nearest first."""
    if not hasattr(pipeline, "steps") or not hasattr(pipeline[-1], "cluster_centers_"):
        raise ValueError(
            "Expected a fitted pipeline that ends in KMeans, such as "
            "make_pipeline(AttentionAutoencoder(), KMeans(8)).fit(X)."
        )
    distances = np.asarray(pipeline.transform(X))
    table = pd.DataFrame({"cluster": distances.argmin(axis=1), "distance": distances.min(axis=1)})
    return table.reset_index(names="row").sort_values(["cluster", "distance"], ignore_index=True)


def _clusters(assigned: pd.DataFrame) -> np.ndarray:
    return assigned.sort_values("row")["cluster"].to_numpy()


def keywords(pipeline: Any, X: Any, n_words: int = 10) -> pd.DataFrame:
    """Return the most distinctive words of each cluster: ``cluster``, ``word``, ``score``.

    With p the share of a cluster's rows that hold a word and q that of all other
    rows, the score is ``(p - q) log(p / q)``, so a word must be both common and typical.
    """
    return _keywords(_clusters(assignments(pipeline, X)), X, n_words)


def _keywords(clusters: np.ndarray, X: Any, n_words: int) -> pd.DataFrame:
    corpus = Corpus.build(read_documents(X).words(_MAX_WORDS))
    holds = corpus.counts().sign()
    everywhere = corpus.document_frequency()
    eligible = np.array([is_wordlike(word) for word in corpus.words])
    records = []
    for cluster in np.unique(clusters):
        inside = clusters == cluster
        count = np.asarray(holds[inside].sum(axis=0))[0]
        p = count / inside.sum()
        q = (everywhere - count + 0.5) / ((~inside).sum() + 1)
        scores = np.where(eligible & (p > q), (p - q) * np.log(np.maximum(p, q) / q), 0)
        best = np.argsort(-scores, kind="stable")[:n_words]
        records += [(cluster, corpus.words[code], scores[code]) for code in best if scores[code]]
    return pd.DataFrame(records, columns=["cluster", "word", "score"])


def summary(pipeline: Any, X: Any, n_words: int = 10, n_exemplars: int = 3) -> pd.DataFrame:
    """Return a row per ``cluster``, with its ``size``, ``keywords`` and ``exemplars``.

    The exemplars are the texts nearest to the centre, skipping near-copies of one another.
    """
    assigned = assignments(pipeline, X)
    words, texts = _keywords(_clusters(assigned), X, n_words), read_documents(X).joined()
    records = []
    for cluster, members in assigned.groupby("cluster"):
        exemplars: dict[str, set[str]] = {}
        for row in members["row"]:
            if len(exemplars) >= n_exemplars:
                break
            own = set(split_words(texts[row], _MAX_WORDS))
            if own and all(
                len(own & other) < 0.8 * len(own | other) for other in exemplars.values()
            ):
                exemplars[texts[row]] = own
        names = words.loc[words["cluster"] == cluster, "word"].tolist()
        records.append((cluster, len(members), names, list(exemplars)))
    return pd.DataFrame(records, columns=["cluster", "size", "keywords", "exemplars"])


def spread(pipeline: Any, X: Any, values: Any, min_rows: int = 2) -> pd.DataFrame:
    """Return how many clusters each of `values`, such as each row's author, spans.

    Missing and blank values are left out, and letter case is ignored. The columns are
    ``value``, ``n_rows``, ``n_clusters``, ``expected_clusters`` (for as many rows drawn
    at random) and ``concentration``: 0 at chance, and 1 for a single cluster.
    """
    clusters = _clusters(assignments(pipeline, X))
    names = pd.Series(read_documents(values, kind="text", name="values").joined(), dtype=object)
    check_consistent_length(clusters, names)
    rows = pd.DataFrame({"value": names.str.strip(), "cluster": clusters})
    rows = rows[rows["value"] != ""]
    table = rows.groupby(rows["value"].map(fold).rename(None)).agg(
        value=("value", "first"), n_rows=("cluster", "size"), n_clusters=("cluster", "nunique")
    )
    table = table[table["n_rows"] >= min_rows]
    # The chance that n rows, drawn without replacement, all miss a cluster.
    n, outside = table["n_rows"].to_numpy()[:, None], len(rows) - np.bincount(rows["cluster"])
    missed = np.exp(_log_falling(outside, n) - _log_falling(len(rows), n))
    expected = (1 - missed).sum(axis=1)
    room = np.where(expected > 1 + 1e-9, expected - 1, np.nan)
    table = table.assign(
        expected_clusters=expected, concentration=(expected - table["n_clusters"]) / room
    )
    return table.sort_values("n_rows", ascending=False, kind="stable", ignore_index=True)


def _log_falling(total: Any, n: np.ndarray) -> np.ndarray:
    """Return log(total! / (total - n)!), which is minus infinity for n above total."""
    return special.gammaln(total + 1) - special.gammaln(np.maximum(total - n + 1, 0))


def attended_words(estimator: Any, X: Any, groups: Any = None, n_words: int = 10) -> pd.DataFrame:
    """Return the words that each class or cluster attends to most.

    `estimator` is an attention estimator, or a pipeline that starts with one. `groups`
    has a label per row, and defaults to the prediction. The columns are ``group``,
    ``word``, ``weight`` (the attention it gets per row of the group) and ``count``.
    Only attention above an even share ranks a word, so being frequent is not enough.
    """
    groups = np.asarray(estimator.predict(X) if groups is None else groups)
    if groups.ndim != 1:
        raise ValueError("This estimator predicts no single label per row, so give groups.")
    check_consistent_length(groups, read_documents(X).cells)
    read = (estimator[0] if hasattr(estimator, "steps") else estimator).explain(X)
    even = 1 / read.groupby("row")["weight"].transform("size")
    read = read.assign(
        group=groups[read["row"]], word=read["token"].map(fold), excess=read["weight"] - even
    )
    table = (
        read[read["word"].map(is_wordlike)]
        .groupby(["group", "word"], as_index=False)
        .agg(weight=("weight", "sum"), excess=("excess", "sum"), count=("weight", "size"))
    )
    table["weight"] /= table["group"].map(pd.Series(groups).value_counts())
    table = table.sort_values(["group", "excess"], ascending=[True, False])
    return table.groupby("group").head(n_words).drop(columns="excess").reset_index(drop=True)
