"""Find rows by their exact words and by a pipeline's vectors together."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from sklattn._text.words import has_unspaced_script, is_wordlike, split_words

#: The vectors' share of a score. More finds the subject better, and names worse.
_VECTOR_SHARE = 0.08
#: Holds a block of scores to 16 MB.
_SCORES_AT_ONCE = 4_000_000


def _terms(text: str) -> list[str]:
    """Return the words. In a script without spaces, pairs of characters count too."""
    words = split_words(text)
    terms = [word for word in words if word.isalnum() or is_wordlike(word)]
    if not text.isascii() and has_unspaced_script(text):
        terms += [a + b for a, b in pairwise(words) if all(map(has_unspaced_script, (a, b)))]
    return terms


class Index:
    """Scores queries against the rows that have these `texts` and `vectors`."""

    def __init__(self, texts: list[str], vectors: Any) -> None:
        self._tfidf = TfidfVectorizer(analyzer=_terms, sublinear_tf=True, dtype=np.float32)
        # The further text gives a vocabulary even to a collection without words.
        self._by_word = self._tfidf.fit_transform([*texts, "0"])[:-1].T.tocsr()
        self._usual_terms = max(np.quantile(np.diff(self._by_word.tocsc().indptr), 0.25), 1)
        self._centre = None if sparse.issparse(vectors) else vectors.mean(axis=0)
        self._vectors = self._unit(vectors, texts)

    def _unit(self, vectors: Any, texts: list[str]) -> Any:
        """A text without words is like no other, though all such texts may share one vector."""
        centred = vectors if self._centre is None else vectors - self._centre
        lengths = sparse.diags([1.0 if is_wordlike(text) else 0.0 for text in texts], dtype="f4")
        return lengths @ normalize(centred.astype(np.float32, copy=False))

    def nearest(
        self, texts: list[str], vectors: Any, n: int, own: np.ndarray | None = None
    ) -> pd.DataFrame:
        """Return the `n` best rows for each query that is not blank, but never its `own` row."""
        words = self._tfidf.transform(texts)
        vectors = self._unit(vectors, texts)
        n_rows = self._vectors.shape[0]
        # The vector of a query that is far shorter than the rows says too little to overrule words.
        ratios = np.clip(np.diff(words.indptr), 1, self._usual_terms) / self._usual_terms
        shares = (_VECTOR_SHARE * ratios**3).astype(np.float32)[:, None]
        n = min(n, n_rows - (own is not None))
        asked = np.flatnonzero([bool(text.strip()) and n > 0 for text in texts])
        rows, scores = np.empty((len(asked), n), np.int64), np.empty((len(asked), n))
        size = max(1, _SCORES_AT_ONCE // n_rows)
        for start in range(0, len(asked), size):
            part = asked[start : start + size]
            joined = safe_sparse_dot(vectors[part], self._vectors.T, dense_output=True)
            joined *= shares[part]
            joined += (words[part] @ self._by_word).toarray() * (1 - shares[part])
            if own is not None:
                joined[np.arange(len(part)), own[part]] = -np.inf
            for index, found in enumerate(joined, start):
                best = np.flatnonzero(found >= np.partition(found, -n)[-n])
                rows[index] = best[np.argsort(-found[best], kind="stable")[:n]]
                scores[index] = found[rows[index]]
        return results(asked, rows, scores)


def results(queries: np.ndarray, rows: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """Return the table for `queries`, of which each has a row of `rows` and of `scores`."""
    n = rows.shape[1]
    ranks = np.tile(np.arange(1, n + 1), len(queries))
    columns = {"query": queries.repeat(n), "rank": ranks, "row": rows.ravel()}
    return pd.DataFrame(columns | {"score": scores.ravel().clip(-1, 1)})
