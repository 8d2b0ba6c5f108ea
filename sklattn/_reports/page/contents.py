"""What a page holds."""

import json
from typing import Any

import numpy as np
import pandas as pd

from sklattn import _limits
from sklattn._pipelines import NOISE, Clustering
from sklattn._reports.hierarchy import exemplars
from sklattn._reports.layout import lay_out, middle
from sklattn._reports.names import Name
from sklattn._reports.page.columns import colouring, shown

#: Characters and typical rows that a side panel can show without long scrolling.
_LONGEST_TEXT, _N_EXEMPLARS = 4_000, 3


def as_json(
    found: Clustering, shelves: pd.DataFrame, texts: list[str], columns: list[tuple[str, pd.Series]]
) -> str:
    """Return the rows to show and their shelves, in a form that cannot end a script element."""
    clusters = shelves[(shelves["level"] == "cluster") & (shelves["cluster"] != NOISE)]
    typical = {s.shelf: exemplars(s.rows, texts, _N_EXEMPLARS) for s in clusters.itertuples()}
    rows = _sample(len(texts), [row for own in typical.values() for row in own])
    indices = np.full(len(texts), -1)
    indices[rows] = np.arange(len(rows))
    points, records = lay_out(found.vectors[rows]).round(5), []
    for shelf in shelves.itertuples():
        own = indices[shelf.rows][indices[shelf.rows] >= 0]
        record = {"parent": shelf.parent, "level": shelf.level, "size": shelf.size}
        record["name"] = Name(shelf.name, shelf.coverage, shelf.mixed).label()
        record["cluster"] = None if shelf.level == "broad" else int(shelf.cluster)
        record["coverage"] = None if np.isnan(shelf.coverage) else shelf.coverage
        record["rows"] = [] if shelf.level == "broad" else own.tolist()
        record["exemplars"] = [p for p in indices[typical.get(shelf.shelf, [])].tolist() if p >= 0]
        record["at"] = middle(points[own]).tolist() if len(own) else None
        records.append(record)
    further = [(name, column.iloc[rows]) for name, column in columns]
    fixed = {
        "total": len(texts),
        "rows": rows.tolist(),
        "points": points.T.tolist(),
        "shelves": records,
    }
    fixed["columns"] = [{"name": name} | colouring(column) for name, column in further]
    cells = [[texts[row] for row in rows], *(shown(column) for _, column in further)]
    return _within_budget(fixed, cells)


def _sample(n_rows: int, needed: list[int]) -> np.ndarray:
    order = np.random.default_rng(0).random(n_rows)
    order[needed] = -1
    return np.sort(np.argsort(order)[: _limits.MAX_PAGE_ROWS])


def _within_budget(fixed: dict[str, Any], cells: list[list[str]]) -> str:
    """Shorten the longest of `cells` until all fits."""
    limit = _LONGEST_TEXT
    while True:
        cut = [
            [text if len(text) <= limit else text[:limit] + "…" for text in own] for own in cells
        ]
        whole = fixed | {"cells": cut, "limit": None if cut == cells else limit}
        data = json.dumps(whole, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        # A lone surrogate, which no file can hold, becomes a question mark.
        encoded = data.replace("<", "\\u003c").encode(errors="replace")
        if len(encoded) <= _limits.MAX_PAGE_BYTES or not limit:
            return encoded.decode()
        limit = int(limit * min(0.9, 1.1 * _limits.MAX_PAGE_BYTES / len(encoded)))
