"""One object through which to search, browse and publish a clustered collection."""

import html
import os
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklattn._files import write_atomically
from sklattn._pipelines import Clustering, as_matrix, embed
from sklattn._reports.hierarchy import shelves
from sklattn._reports.names import Namer
from sklattn._reports.page import contents, document
from sklattn._reports.page.columns import read_columns
from sklattn._reports.phrases import BETWEEN_COLUMNS
from sklattn._reports.queries import QueryForm
from sklattn._reports.retrieval import Index, results
from sklattn._reports.words import read_texts


class Explorer:
    """What `explore` returns. In Jupyter it shows its page.

    It holds the pipeline, so make a new one after fitting that again.
    """

    def __init__(self, pipeline: Any, X: Any, *, columns: Any = None) -> None:
        self._pipeline, self._columns = pipeline, read_columns(columns, X)
        self._found = Clustering.of(pipeline, X)
        self._texts = read_texts(pipeline, X, BETWEEN_COLUMNS, whole=True)
        read = read_texts(pipeline, X, BETWEEN_COLUMNS)
        self._read = [
            own if own == cut else cut for own, cut in zip(self._texts, read, strict=True)
        ]  # stored once
        self._form = QueryForm(pipeline, X)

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
            raise ValueError(
                f"rows must be positions in X, from 0 to {n_rows - 1}. For texts, call similar."
            )
        texts = [self._texts[row] for row in rows]
        return self._index.nearest(texts, self._found.vectors[rows], n, own=rows)

    def hierarchy(self) -> pd.DataFrame:
        """Return a row per ``shelf``, each followed by the shelves whose ``parent`` it is.

        The ``level`` is "broad" for a union of clusters, "cluster", or "narrow" for a part of
        one. A shelf at the top has the parent -1. ``cluster``, ``size``, ``name``, ``coverage``
        and ``mixed`` are as in `summary`, and ``rows`` holds the shelf's positions in X.
        """
        return self._shelves.assign(rows=[rows.tolist() for rows in self._shelves["rows"]])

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

    @cached_property
    def _shelves(self) -> pd.DataFrame:
        return shelves(self._found, Namer(self._read, self._found.clusters))

    @cached_property
    def _page(self) -> str:
        frame = document.Frame()  # which fails at once without the extra
        return frame.filled(
            contents.as_json(self._found, self._shelves, self._texts, self._columns)
        )
