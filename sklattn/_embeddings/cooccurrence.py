"""First values for an embedding, from the company that each word keeps in the training text."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from sklattn._text.corpus import UNKNOWN, Corpus

#: More text is sampled down, as the vectors are only a start and counting takes time.
_MAX_TOKENS = 1_000_000
#: Counts from less text are mostly noise, so their vectors are shorter.
_ENOUGH_TOKENS = 40_000
#: Offsets counted together. The next and the last word tell grammar; the rest, topic.
_CONTEXTS = ((1,), (-1,), (2, -2, 3, -3, 4, -4))


def word_vectors(corpus: Corpus, word_ids: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return a vector of `size` values for each id up to the highest of `word_ids`, one per code.

    They factorise positive pointwise mutual information (Levy and Goldberg 2014).
    Their length is at most 1, and an id that was not seen gets zeros.
    """
    n_ids = int(word_ids.max()) + 1
    share = _MAX_TOKENS / len(corpus.codes)
    sampled = np.flatnonzero(np.random.default_rng(seed).random(len(corpus)) < share)
    rows = np.repeat(np.arange(len(corpus)), corpus.lengths)
    kept = np.isin(rows, sampled)
    ids, rows = word_ids[corpus.codes[kept]], rows[kept]

    def count(offset: int) -> sparse.csr_matrix:
        at = np.arange(max(0, -offset), min(len(ids), len(ids) - offset))
        at = at[rows[at] == rows[at + offset]]
        pairs = ids[at], ids[at + offset]
        return sparse.csr_matrix((np.ones(len(at), np.float32), pairs), shape=(n_ids, n_ids))

    counts = sparse.hstack([sum(map(count, offsets)) for offsets in _CONTEXTS]).tocoo()
    by_word = np.asarray(counts.sum(axis=1))[:, 0]
    by_context = np.asarray(counts.sum(axis=0))[0] ** 0.75
    chance = by_word[counts.row] * by_context[counts.col] / max(by_context.sum(), 1)
    counts.data = np.maximum(np.log(counts.data / chance), 0)
    information = normalize(counts.tocsr())
    left, values, _ = randomized_svd(information, min(size + 1, n_ids), n_iter=3, random_state=seed)
    # The first component is frequency, which all words share.
    vectors = normalize(left[:, 1:] * np.sqrt(values[1:]))
    vectors[information.max(axis=1).toarray()[:, 0] <= 0] = 0
    vectors[: UNKNOWN + 1] = 0
    vectors *= min(1, np.sqrt(len(ids) / _ENOUGH_TOKENS))
    return np.pad(vectors, ((0, 0), (0, size - vectors.shape[1])))
