"""Which rows are copies of each other. Every split keeps such a group on one side.

Near copies differ only in numbers, and in little else than what many rows or no others have, such
as a greeting or a name. Their labels play no part, so a split by groups is blind to the labels.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from sklattn._limits import ENOUGH_HELD_OUT, MAX_WORDS
from sklattn._text.corpus import Corpus, rows_as_bytes
from sklattn._text.words import split_words

#: The least cosine of near copies. It joins 99 in 100 messages that have another greeting and
#: signature, and 3 in 100 of those that different people wrote about the same things.
_LEAST_COSINE = 0.7
#: A feature or a text is common if it is in this share of the rows, and in more than this many.
_COMMON_SHARE, _COMMON_ROWS = 0.05, 20
#: A feature of one row may be a name or the row's subject, so it counts half.
_UNIQUE_WEIGHT = 0.5
#: A row is compared through this many of its rarest shared features, which keeps the time linear.
_RAREST = 4
#: A few groups that have more than this many different rows each are templates, and will recur.
_TEMPLATE_ROWS = 5
#: A group is frequent if it has over this many times the rows of the median one, or this share.
_FREQUENT_FACTOR, _FREQUENT_SHARE = 3, 0.1


def near_copies(corpus: Corpus) -> np.ndarray:
    """Return a number for each row, which its near copies share."""
    exact, plain = corpus.duplicate_groups(), _without_numbers(corpus)
    if corpus.are_characters:  # in a name or a code, each of them counts
        return exact
    same = pd.factorize(np.where(corpus.empty, exact.astype(np.uint64), plain.digests()))[0]
    first = np.unique(same, return_index=True)[1]
    near = _similar(_words_and_pairs(plain.take(first)))[same]
    return exact if _are_templates(near, exact) else near


def near_copies_in(X: Any) -> np.ndarray:
    """Return the same for any estimator's X. Rows of numbers alone must be equal."""
    if sparse.issparse(X):
        rows = sparse.csr_matrix(X)
        exact = pd.factorize(rows_as_bytes(rows))[0]
        first = np.unique(exact, return_index=True)[1]
        near = _similar(rows[first] != 0)[exact]
        return exact if _are_templates(near, exact) else near
    cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    cells = cells.reshape(len(cells), -1)
    if not cells.size:  # which the estimator will refuse in its own words
        return np.arange(len(cells))
    if not any(isinstance(cell, str) for cell in cells.flat):
        table = pd.DataFrame(cells).infer_objects()
        if all(map(pd.api.types.is_numeric_dtype, table.dtypes)):
            return pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]
    texts = (" ".join(map(str, row)) for row in cells)
    return near_copies(Corpus.build(split_words(text, MAX_WORDS) for text in texts))


def fingerprints(corpus: Corpus) -> np.ndarray:
    """Return some hashes for each row. Rows that differ only in numbers have one in common."""
    exact = words = corpus.digests()
    if corpus.side is not None:
        exact = words + pd.util.hash_array(rows_as_bytes(corpus.side))
    plain = _without_numbers(corpus).digests()
    if corpus.are_characters or _are_templates(plain, exact):
        return exact[:, None].astype(np.uint32)
    found = np.where(corpus.empty[:, None], exact[:, None], np.c_[exact, words, plain])
    return found.astype(np.uint32)


def are_frequent(groups: np.ndarray) -> np.ndarray:
    """Return whether each row's text is so much commoner than the others that it will recur."""
    _, own, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return sizes[own] > min(_FREQUENT_FACTOR * np.median(sizes), _FREQUENT_SHARE * len(groups))


def are_common(groups: np.ndarray) -> np.ndarray:
    """Return whether each row's text is such a part of all rows that no model may go without it."""
    _, own, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return sizes[own] > max(_COMMON_SHARE * len(groups), _COMMON_ROWS)


def _without_numbers(corpus: Corpus) -> Corpus:
    """Return the rows without the words that hold a digit. A row of only those keeps them."""
    has_digit = np.array([any(map(str.isdigit, word)) for word in corpus.words])
    is_kept = ~has_digit[corpus.codes]
    is_kept |= ~np.logical_or.reduceat(is_kept, corpus.offsets[:-1]).repeat(corpus.lengths)
    offsets = np.append(0, np.cumsum(np.add.reduceat(is_kept, corpus.offsets[:-1], dtype=int)))
    return replace(corpus, codes=corpus.codes[is_kept], offsets=offsets, side=None, source=None)


def _are_templates(near: np.ndarray, exact: np.ndarray) -> bool:
    """Return whether the `near` groups are so few and so large that only `exact` copies count."""
    return len(np.unique(near)) < min(ENOUGH_HELD_OUT, len(np.unique(exact)) / _TEMPLATE_ROWS)


def _words_and_pairs(corpus: Corpus) -> sparse.csr_matrix:
    """Return which words, and which pairs of neighbouring words, each row has."""
    codes, rows = corpus.codes.astype(np.int64), corpus.rows
    follows = rows[1:] == rows[:-1]
    pairs = pd.factorize((codes[:-1] * len(corpus.words) + codes[1:])[follows])[0]
    entries = np.ones(len(pairs), bool), (rows[1:][follows], pairs)
    by_pair = sparse.csr_matrix(entries, (len(corpus), pairs.max(initial=0) + 1))
    return sparse.hstack([corpus.counts() != 0, by_pair], format="csr")


def _similar(holds: sparse.csr_matrix) -> np.ndarray:
    """Return groups of the rows, which `holds` those features, that are linked by a high cosine."""
    n, frequency = holds.shape[0], np.maximum(holds.getnnz(axis=0), 1)
    weights = np.log(n / frequency) * np.where(frequency == 1, _UNIQUE_WEIGHT, 1)
    weights[frequency > max(_COMMON_SHARE * n, _COMMON_ROWS)] = 0
    shared = np.flatnonzero((frequency > 1) & (weights > 0))
    if not len(shared):
        return np.arange(n)
    vectors = normalize(holds @ sparse.diags(weights.astype(np.float32)))
    pairs = _candidates(holds[:, shared[np.argsort(frequency[shared], kind="stable")]])
    parts = np.array_split(pairs, _RAREST, axis=1)
    cosines = [np.ravel(vectors[a].multiply(vectors[b]).sum(axis=1)) for a, b in parts]
    links = pairs[:, np.concatenate(cosines) >= _LEAST_COSINE]
    graph = sparse.csr_matrix((np.ones(links.shape[1], bool), tuple(links)), (n, n))
    return connected_components(graph, directed=False)[1]


def _candidates(holds: sparse.csr_matrix) -> np.ndarray:
    """Return pairs of rows that share one of their first features, as two lists of rows.

    A row is paired with the next that has the feature. Those are in the order of their own first
    features, so that copies tend to be neighbours.
    """
    holds = holds.sorted_indices()
    lengths = np.diff(holds.indptr)
    starts = holds.indptr[:-1].repeat(lengths)
    is_early = np.arange(holds.nnz) - starts < _RAREST
    rows, features = np.arange(len(lengths)).repeat(lengths)[is_early], holds.indices[is_early]
    order = np.lexsort([holds.indices[starts[is_early]], features])
    rows, features = rows[order], features[order]
    return np.unique(np.array([rows[:-1], rows[1:]])[:, features[:-1] == features[1:]], axis=1)
