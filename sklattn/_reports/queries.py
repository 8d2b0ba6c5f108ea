"""Dress a typed query as a row of the X that a pipeline takes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from sklattn._pipelines import text_steps
from sklattn._text.inputs import as_array, read_documents

#: Enough to tell which columns reach a step, without reading all of X again.
_ROWS_TO_COMPARE = 200


class QueryForm:
    """A query fills the first column of each step that reads text.

    Their other columns are left empty, and columns that none reads hold their commonest value.
    """

    def __init__(self, pipeline: Any, X: Any) -> None:
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        self._some = _safe_indexing(X, np.arange(0, n_rows, -(-n_rows // _ROWS_TO_COMPARE)))
        self._read = [text_step.documents().cells for text_step in text_steps(pipeline, self._some)]

    def rows(self, queries: Any) -> Any:
        """Return `queries` as rows like those of X, which they may be already."""
        if as_array(queries, "queries").ndim == 2:
            return queries
        texts = read_documents(queries, kind="text", name="queries").joined()
        cells = as_array(self._some, "X")
        if cells.ndim == 1:
            is_series = isinstance(self._some, pd.Series)
            return pd.Series(texts, name=self._some.name) if is_series else texts
        known = pd.DataFrame(self._some if isinstance(self._some, pd.DataFrame) else cells)
        usual = [pd.concat([column.mode(), column])[:1] for _, column in known.items()]
        repeated = [one.repeat(len(texts)).reset_index(drop=True) for one in usual]
        table = pd.concat(repeated, axis=1, ignore_index=True)
        read = self._indices(cells)
        for index in {index for indices in read for index in indices}:
            table[index] = texts if any(index == indices[0] for indices in read) else ""
        if not hasattr(self._some, "columns"):
            return table.to_numpy(dtype=object)
        return table.set_axis(list(self._some.columns), axis=1)

    def _indices(self, cells: np.ndarray) -> list[list[int]]:
        """Return for each step that reads text the columns of X that reach it."""
        columns = {
            index: read_documents(column, kind="text").joined()
            for index, column in enumerate(cells.T)
            if any(isinstance(cell, str) for cell in column)
        }
        if not columns:
            raise ValueError("X holds token ids, so queries must be rows of ids too.")
        read = [[p for p in columns if columns[p] in own.T.tolist()] for own in self._read]
        # Where an earlier step has changed the text, any column of text may be the one.
        return read if all(read) else [[index] for index in columns]
