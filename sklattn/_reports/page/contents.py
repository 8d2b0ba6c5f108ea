"""What a page holds."""

import json
from typing import Any

import numpy as np
import pandas as pd

from sklattn import _limits
from sklattn._clustering.hierarchy import exemplars
from sklattn._clustering.retrieval import Index
from sklattn._pipelines import NOISE, Clustering
from sklattn._reports.columns import shown
from sklattn._reports.layout import lay_out, middle
from sklattn._reports.values import Values

#: Characters, typical rows and similar rows that a side panel can show without long scrolling.
_LONGEST_TEXT, _LONGEST_LABEL, _N_EXEMPLARS, _N_SIMILAR = 4_000, 80, 3, 6

Columns = list[tuple[str, pd.Series]]


class Sample:
    """The rows that a page shows. It does not depend on their clusters' names or unions."""

    def __init__(self, found: Clustering, nodes: pd.DataFrame, texts: list[str]) -> None:
        clusters = nodes[(nodes["level"] == "cluster") & (nodes["cluster"] != NOISE)]
        order = np.random.default_rng(0).random(len(texts))
        order[[row for own in clusters["rows"] for row in exemplars(own, texts, _N_EXEMPLARS)]] = -1
        self.rows = np.sort(np.argsort(order)[: _limits.MAX_PAGE_ROWS])
        self.texts, vectors = [texts[row] for row in self.rows], found.vectors[self.rows]
        self.points, own = lay_out(vectors).round(5), np.arange(len(self.rows))
        starts = [text[:_LONGEST_TEXT] for text in self.texts]
        near = Index(starts, vectors).nearest(starts, vectors, _N_SIMILAR, own).query("score > 0")
        self.similar: list[list[int]] = [[] for _ in own]
        for query, row in near[["query", "row"]].to_numpy().tolist():
            self.similar[query].append(row)


def as_json(
    sample: Sample, nodes: pd.DataFrame, text: Columns, further: Columns, notice: str
) -> str:
    """Return the rows to show and their clusters, in a form that cannot end a script element."""
    n_rows = len(text[0][1])
    indices = np.full(n_rows, -1)
    indices[sample.rows] = np.arange(len(sample.rows))
    records = []
    for node in nodes.itertuples():
        own = indices[node.rows][indices[node.rows] >= 0].tolist()
        record = {"parent": node.parent, "level": node.level, "size": node.size, "rows": own}
        record["name"] = node.name
        record["cluster"] = None if node.level == "broad" else int(node.cluster)
        record["coverage"] = None if np.isnan(node.coverage) else node.coverage
        has_exemplars = node.level == "cluster" and node.cluster != NOISE
        record["exemplars"] = exemplars(own, sample.texts, _N_EXEMPLARS) if has_exemplars else []
        record["at"] = middle(sample.points[own]).tolist() if own else None
        records.append(record)
    fixed = {"total": n_rows, "positions": sample.rows.tolist(), "points": sample.points.T.tolist()}
    fields = {name: {"name": name, "cells": shown(own.iloc[sample.rows])} for name, own in text}
    listed = list(fields.values())
    for name, column in further:
        field = {"name": name, "cells": shown(column.iloc[sample.rows])}
        if fields.get(name) == field:  # a column of the text is shown once
            field = fields[name]
        else:
            listed.append(field)
        values = Values.of(column.iloc[sample.rows])
        field |= vars(values) | {"places": values.places.tolist()}
    fixed |= {"notice": notice, "similar": sample.similar, "nodes": records}
    return _within_budget(fixed, listed)


def _within_budget(fixed: dict[str, Any], fields: list[dict[str, Any]]) -> str:
    """Shorten the longest texts of `fields` until all fits."""

    def shortened(texts: list[str], most: int) -> list[str]:
        return [text if len(text) <= most else text[:most] + "…" for text in texts]

    limit = _LONGEST_TEXT
    while True:
        cut = [field | {"cells": shortened(field["cells"], limit)} for field in fields]
        whole = fixed | {"fields": cut, "limit": None if cut == fields else limit}
        for field in cut:
            if "labels" in field:
                field["labels"] = shortened(field["labels"], min(_LONGEST_LABEL, max(limit, 10)))
        data = json.dumps(whole, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        # A lone surrogate, which no file can hold, becomes a question mark.
        encoded = data.replace("<", "\\u003c").encode(errors="replace")
        if len(encoded) <= _limits.MAX_PAGE_BYTES or not limit:
            return encoded.decode()
        limit = int(limit * min(0.9, 1.1 * _limits.MAX_PAGE_BYTES / len(encoded)))
