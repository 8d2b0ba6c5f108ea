"""Make a row's weight mean the same as repeating it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import _check_sample_weight

from sklattn._data.dataset import Dataset
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents

#: Up to this many rows in all, a weight of 3 is trained on as three rows.
_COPIES = 1000


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = _check_sample_weight(sample_weight, np.empty((n_rows, 0)), dtype=np.float64)
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("sample_weight must be finite, not NaN and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least one must be a non-zero number.")
    return weights


def without_weightless_rows(data: Dataset, corpus: Corpus) -> tuple[Dataset, Corpus]:
    weights = read_weights(data.weights, len(corpus))
    if weights.all():
        return replace(data, weights=weights), corpus
    rows = np.flatnonzero(weights)
    return replace(data, weights=weights)[rows], corpus.take(rows)


def in_fixed_order(data: Dataset, corpus: Corpus, keeps_total: bool) -> tuple[Dataset, Corpus]:
    """Return rows that depend only on which rows there are, and on the total weight of each.

    Their weights have a mean of 1. Unless it `keeps_total`, only the ratios of the weights count.
    """
    _, first, groups = np.unique(_digests(data, corpus), return_index=True, return_inverse=True)
    total = np.bincount(groups, data.weights)
    # One row of great weight would make one batch in an epoch decide, so it is spread again.
    n_rows = min(total.sum(), max(len(total), _COPIES)) if keeps_total else len(total)
    copies = np.maximum(total / total.sum() * n_rows + 1e-9, 1).astype(int)
    rows, weights = np.repeat(first, copies), np.repeat(total / copies, copies)
    return replace(data[rows], weights=weights / weights.mean()), corpus.take(rows)


def distinct_rows(documents: Documents, corpus: Corpus) -> np.ndarray:
    """Return the first of each set of equal rows, in an order that depends only on their text."""
    digests = _digests(Dataset(documents, np.zeros(len(corpus))), corpus)
    return np.unique(digests, return_index=True)[1]


def _digests(data: Dataset, corpus: Corpus) -> np.ndarray:
    """Return 64 bits for each row, from its words, its side columns and its targets."""
    parts = [corpus.digests(), data.targets]
    if data.documents.side is not None:
        parts.append(data.documents.side.reset_index(drop=True))
    if corpus.source is not None:  # letter case then tells rows apart
        written = np.array([ascii(text) for text in corpus.source.joined()], dtype=object)
        parts.append(pd.util.hash_array(written, categorize=False))
    table = pd.concat(map(pd.DataFrame, parts), axis=1)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()
