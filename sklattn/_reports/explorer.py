"""One object through which to search, curate and publish a clustered collection."""

import copy
import html
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklattn._clustering.collection import Collection
from sklattn._clustering.hierarchy import cluster_tree, exemplars
from sklattn._clustering.phrases import BETWEEN_COLUMNS
from sklattn._clustering.retrieval import Index, results
from sklattn._files import write_atomically
from sklattn._pipelines import NOISE, Clustering, as_matrix, embed, with_vectors
from sklattn._reports.columns import read_columns
from sklattn._reports.page import contents, document
from sklattn._reports.queries import QueryForm
from sklattn._reports.values import Values
from sklattn._text.words import fold
from sklattn._text.written_words import numbered, read_texts, text_columns


class Explorer:
    """What `explore` returns. In Jupyter it shows its page.

    It holds the pipeline, so make a new one after fitting that again. `rename` and `merge` return
    a new explorer, and change neither this one nor the pipeline.
    """

    def __init__(
        self,
        pipeline: Any,
        X: Any,
        *,
        columns: Any = None,
        vectors: Any = None,
        stop_words: Any = None,
    ) -> None:
        X = copy.copy(X)  # so that later changes to the user's table do not reach the page
        self._X, self._columns = X, read_columns(columns, X)
        self._pipeline = pipeline = with_vectors(pipeline, X, vectors)
        self._collection = Collection.of(pipeline, X, None, stop_words)
        self._texts = read_texts(pipeline, X, BETWEEN_COLUMNS, whole=True)
        self._form = QueryForm(pipeline, X)
        self._given_names: dict[int, str] = {}
        #: What the page says of rows that were left out of X.
        self._notice = ""

    @property
    def _found(self) -> Clustering:
        return self._collection.found

    def rename(self, names: Mapping[int, str] | Callable[[list[str], list[str]], str]) -> Self:
        """Return an explorer in which clusters have other names.

        `names` maps some clusters' numbers to their names. Or it is a function, such as one that
        asks a language model: it gets each cluster's ten keywords and five typical rows, as two
        lists of strings, and returns the name. If it gives a name twice, the second is numbered.
        """
        given = self._named_by(names) if callable(names) else dict(names)
        self._require_clusters(given)
        for cluster, name in given.items():
            if not (isinstance(name, str) and name.strip()):
                raise ValueError(f"The name for cluster {cluster} must be some text; got {name!r}.")
        given = {int(cluster): " ".join(name.split()) for cluster, name in given.items()}
        if callable(names):
            given = dict(zip(given, numbered(list(given.values())), strict=True))
        renamed = self._copy("_page")
        renamed._given_names = self._given_names | given
        everyone = renamed._cluster_names()
        if len(twins := everyone[everyone.map(fold).duplicated(keep=False)]):
            raise ValueError(
                f"The clusters {twins.index.tolist()} would share the name {twins.iloc[0]!r}. "
                "Give them different names, or merge them."
            )
        return renamed

    def merge(self, clusters: Iterable[int]) -> Self:
        """Return an explorer in which these `clusters` are one, with the number of the first.

        It keeps the first name that `rename` gave one of them, or else is named anew.
        """
        self._require_clusters(clusters := list(clusters))
        if len(set(clusters)) < 2 or NOISE in clusters:
            raise ValueError(f"merge needs two or more clusters, and no noise; got {clusters}.")
        first, old = int(clusters[0]), self._found.clusters
        found = Clustering(self._found.vectors, np.where(np.isin(old, clusters), first, old), None)
        merged, names = self._copy("_page", "_named_tree"), self._given_names
        merged._collection = replace(self._collection, found=found)
        merged._given_names = {own: name for own, name in names.items() if own not in clusters}
        if kept := [names[own] for own in clusters if own in names]:
            merged._given_names[first] = kept[0]
        return merged

    def labels(self) -> pd.Series:
        """Return the name of each row's cluster, with the index of X, as a classifier's y."""
        index = self._X.index if isinstance(self._X, pd.Series | pd.DataFrame) else None
        names = self._cluster_names()[self._found.clusters].to_numpy()
        return pd.Series(names, index, name="cluster")

    def counts(self, column: Any) -> pd.DataFrame:
        """Return how many rows of each cluster have each value of `column`, or are of each period.

        `column` is the name of one of ``columns`` or of a column of X, or a value for each row. The
        table has a row for each cluster, under its name. Its last column is ``"(missing)"``, if
        any row has no value.
        """
        known = dict(self._columns)
        if not isinstance(column, str):
            found = read_columns(column, self._X)[0][1]
        elif column in known or column in getattr(self._X, "columns", ()):
            found = known[column] if column in known else read_columns(column, self._X)[0][1]
        else:
            names = [*known, *getattr(self._X, "columns", ())]
            raise ValueError(f"There is no column {column!r}. The explorer has {names[:50]}.")
        values, names = Values.of(found), self._cluster_names()
        table = np.zeros((len(names), len(values.labels) + 1), int)
        np.add.at(table, (names.index.get_indexer(self._found.clusters), values.places), 1)
        counts = pd.DataFrame(table, pd.Index(names, name="cluster"), [*values.labels, "(missing)"])
        return counts if table[:, -1].any() else counts.iloc[:, :-1]

    def similar(self, queries: Any, n: int = 10) -> pd.DataFrame:
        """Return the `n` rows of X that are most like each of `queries`.

        These are a text, a list of texts, or a table with the columns of X. The result has
        ``query`` (a position in `queries`), ``rank`` (from 1), ``row`` and ``score``, which is
        1 for the same text and near 0 for an unrelated one. A blank query has no results.
        """
        check_scalar(n, "n", Integral, min_val=1)
        queries = [queries] if isinstance(queries, str) else queries
        if hasattr(queries, "__len__") and not len(queries):
            return results(np.zeros(0, int), np.zeros((0, n), int), np.zeros((0, n)))
        rows = self._form.rows(queries)
        vectors = as_matrix(embed(self._pipeline, rows))
        return self._index.nearest(read_texts(self._pipeline, rows, whole=True), vectors, n)

    def similar_rows(self, rows: Any = None, n: int = 10) -> pd.DataFrame:
        """Return the same for `rows`, which are positions in X and by default all of them.

        ``query`` is a position in `rows`, and no row is among its own results.
        """
        check_scalar(n, "n", Integral, min_val=1)
        n_rows = len(self._texts)
        rows = np.arange(n_rows) if rows is None else np.atleast_1d(rows)
        if not rows.size:
            return self.similar([], n)
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
            problem = f"rows must be positions in X, from 0 to {n_rows - 1}."
            raise ValueError(f"{problem} For texts, call similar.")
        texts = [self._texts[row] for row in rows]
        return self._index.nearest(texts, self._found.vectors[rows], n, own=rows)

    def hierarchy(self) -> pd.DataFrame:
        """Return a tree, with a row for each node. ``shelf`` is its number, which ``parent`` names.

        The ``level`` is "broad" for a group of clusters, "cluster", or "narrow" for a
        sub-cluster. A node at the top has the parent -1. ``rows`` holds its positions in X, and
        ``cluster``, ``size``, ``name``, ``coverage`` and ``mixed`` are as in `summary`.
        """
        return self._tree.assign(rows=[rows.tolist() for rows in self._tree["rows"]])

    def to_html(self) -> str:
        """Return the page, which needs the extra ``explore``."""
        return self._page

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one HTML file, which loads nothing from a network."""
        write_atomically(Path(path).expanduser(), self._page.encode())

    def __repr__(self) -> str:
        n_clusters = len(np.unique(self._found.clusters[self._found.clusters >= 0]))
        return f"<Explorer of {len(self._texts):,} rows in {n_clusters} clusters>"

    def _repr_html_(self) -> str | None:
        try:
            page = html.escape(self._page)
        except ImportError:
            return None
        return (
            '<iframe title="Clusters" sandbox="allow-scripts" '
            f'style="width:100%;height:640px;border:0" srcdoc="{page}"></iframe>'
        )

    @cached_property
    def _index(self) -> Index:
        return Index(self._texts, self._found.vectors)

    def _copy(self, *outdated: str) -> Self:
        twin = copy.copy(self)
        twin.__dict__ = {name: own for name, own in vars(self).items() if name not in outdated}
        return twin

    def _require_clusters(self, asked: Iterable[Any]) -> None:
        known = np.unique(self._found.clusters).tolist()
        if unknown := [cluster for cluster in asked if cluster not in known]:
            raise ValueError(f"There is no cluster {unknown[0]!r}. Their numbers are {known}.")

    def _named_by(self, function: Callable[[list[str], list[str]], str]) -> dict[int, str]:
        words, names = self._collection.keywords(10), {}
        for node in self._tree.query("level == 'cluster' and cluster >= 0").itertuples():
            typical = [self._texts[row] for row in exemplars(node.rows, self._texts, 5)]
            keywords = list(words["word"][words["cluster"] == node.cluster])
            names[node.cluster] = function(keywords, typical)
        return names

    def _cluster_names(self) -> pd.Series:
        own = self._tree.query("level == 'cluster'").sort_values("cluster")
        return pd.Series(own["name"].to_numpy(), own["cluster"].to_numpy(int))

    @cached_property
    def _named_tree(self) -> pd.DataFrame:
        return cluster_tree(self._found, self._collection.namer)

    @property
    def _tree(self) -> pd.DataFrame:
        """A given name has no coverage."""
        table = self._named_tree.copy()
        given = table["cluster"].map(self._given_names).where(table["level"] == "cluster").dropna()
        table.loc[given.index, ["coverage", "mixed"]] = np.nan, False
        table.loc[given.index, "name"] = given.tolist()
        return table

    @cached_property
    def _sample(self) -> contents.Sample:
        return contents.Sample(self._found, self._tree, self._texts)

    @cached_property
    def _page(self) -> str:
        text = text_columns(self._pipeline, self._X)
        held = contents.as_json(self._sample, self._tree, text, self._columns, self._notice)
        return document.page(held)
