"""Choose the number of clusters, and explain those of a pipeline that embeds and clusters.

The pipeline may be nested, hold a ``ColumnTransformer`` and end in any clusterer.
A ``row`` is a position in X, whatever its index. The cluster -1 is noise.

For embeddings that were made elsewhere, pass the fitted clusterer, the text as X, and ``vectors``
with a row for each. ``stop_words`` are a list, or a language such as ``"english"``. By default they
are those of the pipeline's vectorizer, and for a small collection also those of its language.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils.validation import check_consistent_length

from sklattn._clustering.collection import Collection
from sklattn._clustering.hierarchy import exemplars
from sklattn._clustering.names import Name
from sklattn._estimators.kmeans import AutoKMeans
from sklattn._pipelines import NOISE, Clustering, with_vectors
from sklattn._reports.explorer import Explorer
from sklattn._supervised.tasks.labels import distinct, indices
from sklattn._text.inputs import read_documents
from sklattn._text.words import fold, is_wordlike
from sklattn._text.written_words import (
    attention_by_word,
    attention_steps,
    read_texts,
    usual_spelling,
)

__all__ = ["AutoKMeans", "Explorer", "explore"]
__all__ += ["assignments", "attended_words", "keywords", "spread", "summary"]


def assignments(pipeline: Any, X: Any, *, vectors: Any = None) -> pd.DataFrame:
    """Return each ``row``'s ``cluster`` and ``distance``, by cluster and nearest first.

    The distance is from the cluster's centre, or without one from the mean of its rows.
    """
    found = Clustering.of(with_vectors(pipeline, X, vectors), X)
    table = pd.DataFrame({"cluster": found.clusters.astype(int), "distance": found.distances()})
    return table.reset_index(names="row").sort_values(["cluster", "distance"], ignore_index=True)


def keywords(
    pipeline: Any, X: Any, n_words: int = 10, *, vectors: Any = None, stop_words: Any = None
) -> pd.DataFrame:
    """Return the most distinctive words of each cluster: ``cluster``, ``word``, ``score``.

    With p the share of a cluster's rows that hold a word and q that of all other
    rows, the score is ``(p - q) log(p / q)``, so a word must be both common and typical.
    A word is spelled as the cluster's rows most often spell it.
    """
    return Collection.of(pipeline, X, vectors, stop_words).keywords(n_words)


def summary(
    pipeline: Any,
    X: Any,
    n_words: int = 10,
    n_exemplars: int = 3,
    *,
    vectors: Any = None,
    stop_words: Any = None,
) -> pd.DataFrame:
    """Return a row per ``cluster``, with its ``size``, ``keywords``, ``exemplars`` and ``name``.

    The exemplars are the texts nearest to the centre, skipping near-copies of one another.
    The name is up to three phrases, joined by commas. ``coverage`` is the share of the
    cluster's rows that hold one of them, and ``mixed`` says that it is below a half. The name
    then starts with "Mixed".
    """
    collection = Collection.of(pipeline, X, vectors, stop_words)
    found, texts = collection.found, read_texts(with_vectors(pipeline, X, vectors), X)
    words, names = collection.keywords(n_words), collection.namer.of_clusters()
    order, records = np.argsort(found.distances(), kind="stable"), []
    for cluster in np.unique(found.clusters).tolist():
        rows = order[found.clusters[order] == cluster]
        typical = [texts[row] for row in exemplars(rows, texts, n_exemplars)]
        own = words.loc[words["cluster"] == cluster, "word"].tolist()
        records.append((cluster, len(rows), own, typical, *names[cluster]))
    columns = ["cluster", "size", "keywords", "exemplars", *Name._fields]
    return pd.DataFrame(records, columns=columns)


def explore(
    pipeline: Any, X: Any, *, columns: Any = None, vectors: Any = None, stop_words: Any = None
) -> Explorer:
    """Return an `Explorer` of the rows X: their search, their hierarchy and their page.

    `columns` are shown, searched and coloured by in the page. They are a table or a Series
    with a row for each of X, matched by position, or names of columns of X.
    """
    return Explorer(pipeline, X, columns=columns, vectors=vectors, stop_words=stop_words)


def spread(
    pipeline: Any, X: Any, values: Any, min_rows: int = 2, *, vectors: Any = None
) -> pd.DataFrame:
    """Return how many clusters each of `values`, such as each row's author, spans.

    Noise and missing or blank values are left out, and letter case is ignored. The columns
    are ``value``, ``n_rows``, ``n_clusters``, ``expected_clusters`` (for as many rows drawn
    at random) and ``concentration``: 0 at chance, and 1 for a single cluster.
    """
    clusters = Clustering.of(with_vectors(pipeline, X, vectors), X).clusters
    names = pd.Series(read_documents(values, kind="text", name="values").joined(), dtype=object)
    check_consistent_length(clusters, names)
    rows = pd.DataFrame({"value": names.str.strip(), "cluster": clusters})
    rows = rows[(rows["value"] != "") & (rows["cluster"] != NOISE)]
    table = rows.groupby(rows["value"].map(fold).rename(None)).agg(
        value=("value", "first"), n_rows=("cluster", "size"), n_clusters=("cluster", "nunique")
    )
    table = table[table["n_rows"] >= min_rows]
    # The chance that n rows, drawn without replacement, all miss a cluster.
    n, outside = table["n_rows"].to_numpy()[:, None], len(rows) - np.bincount(rows["cluster"])
    missed = np.exp(_log_falling(outside, n) - _log_falling(len(rows), n))
    expected = (1 - missed).sum(axis=1)
    room = np.where(expected > 1 + 1e-9, expected - 1, np.nan)
    concentration = (expected - table["n_clusters"]) / room
    table = table.assign(expected_clusters=expected, concentration=concentration)
    return table.sort_values("n_rows", ascending=False, kind="stable", ignore_index=True)


def _log_falling(total: Any, n: np.ndarray) -> np.ndarray:
    """Return log(total! / (total - n)!), which is minus infinity for n above total."""
    return special.gammaln(total + 1) - special.gammaln(np.maximum(total - n + 1, 0))


def attended_words(estimator: Any, X: Any, groups: Any = None, n_words: int = 10) -> pd.DataFrame:
    """Return the words that each class or cluster attends to most.

    `estimator` is an attention estimator, or a pipeline that holds one. `groups`
    has a label per row, and defaults to the prediction. The columns are ``group``,
    ``word``, ``weight`` (the attention it gets per row of the group) and ``count``.
    Only attention above an even share ranks a word, so being frequent is not enough.
    """
    if groups is None:
        predicts = hasattr(estimator, "predict")
        groups = estimator.predict(X) if predicts else Clustering.of(estimator, X).clusters
    groups = np.asarray(groups)
    if groups.ndim != 1:
        raise ValueError("This estimator predicts no single label per row, so give groups.")
    check_consistent_length(groups, X)
    labels = distinct(groups[pd.notna(groups)])
    codes = indices(groups, labels)
    read = pd.concat(map(attention_by_word, attention_steps(estimator, X)))
    read = read.assign(group=codes[read["row"]], folded=read["token"].map(fold))
    words = read[read["folded"].map(is_wordlike) & (read["group"] >= 0)]
    by_word = words.groupby(["group", "folded"], as_index=False)
    sums = {name: (name, "sum") for name in ("weight", "excess")}
    table = by_word.agg(word=("token", usual_spelling), **sums, count=("weight", "size"))
    table["weight"] /= table["group"].map(pd.Series(codes).value_counts())
    table = table.sort_values(["group", "excess"], ascending=[True, False])
    table = table.groupby("group").head(n_words).reset_index(drop=True)
    return table.assign(group=labels[table["group"]]).drop(columns=["folded", "excess"])
