"""Summarise training rows as a model's prototypes, and set the scale of ``score_samples``."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from sklattn._limits import ENOUGH_HELD_OUT, MAX_WORDS
from sklattn._supervised import novelty
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.linear import most_features
from sklattn._supervised.model import Supervised
from sklattn._supervised.prototypes import PROTOTYPES_PER_NGRAM, Prototypes, PrototypeStore
from sklattn._text.clauses import clauses
from sklattn._text.corpus import Corpus
from sklattn._text.tfidf import Tfidf

#: The rows of a fit, and of one chunk, are sampled down to this many running words.
_FIT_WORDS, _CHUNK_WORDS = 400_000, 20_000
#: Long texts keep this many rows all the same, and wide vectors are held to this many values.
_FEWEST_ROWS, _MOST_VALUES = 100, 50_000_000
#: This many rows place a threshold of 5% to within half a point.
_KNOWN_ROWS = 2000


def with_prototypes(
    model: Supervised,
    seen: Labelled,
    unseen: Labelled | None,
    is_chunk: bool,
    seed: int,
    like: PrototypeStore | None = None,
) -> Supervised:
    """Return `model` with prototypes of the `seen` rows, which are all of a fit or one chunk.

    Its known features are those of `like`, or come from the `unseen` rows if they are enough.
    """
    seen, earlier = seen.distinct(), model.store
    n_words = _CHUNK_WORDS if is_chunk else _FIT_WORDS
    words_per_row = len(seen.corpus.codes) / len(seen)
    n_rows = min(max(n_words / words_per_row, _FEWEST_ROWS), _MOST_VALUES / model.spec.vector_width)
    rows = seen.at_most(n_rows * words_per_row * (1 + 1e-9), seed)
    if model.linear:
        tfidf = model.linear.tfidf
    else:
        tfidf = earlier.tfidf if earlier else Tfidf.empty(rows.are_ids)
        tfidf = tfidf.extended(rows.corpus, most_features(model.spec.head))
    vectors = model.vectors(model.encode(rows.corpus))
    ngrams = tfidf.transform(rows.corpus, with_unseen=True)
    prototypes = Prototypes.of(vectors, ngrams, rows.strata)
    prototypes = replace(prototypes, sizes=prototypes.sizes * np.float32(len(seen) / len(rows)))
    no_features = np.zeros((1, 1), np.float32)
    store = PrototypeStore(tfidf, prototypes, len(seen), not is_chunk, no_features)
    store = replace(store, by_clause=True, per_ngram=PROTOTYPES_PER_NGRAM)
    if earlier:
        store = earlier.joined(tfidf, prototypes, len(seen), has_had_fit=not is_chunk)
    model = replace(model, store=store)
    if model.task.kind != "classification":
        return model
    if like:
        known = like.known
    elif unseen and len(unseen) >= ENOUGH_HELD_OUT:
        known = novelty.known_features_of(model, model.encode(unseen.corpus))
    elif not earlier:
        known = _cross_fitted(vectors, ngrams, rows, store)
    elif not earlier.has_had_fit:  # each chunk is unseen until it is learned
        later = _nearness(earlier, rows[np.arange(min(len(rows), _KNOWN_ROWS))])[:, None]
        known = np.vstack([later, earlier.known])[: max(len(later), store.n_rows // 4)]
    else:
        return model
    known = known[:_KNOWN_ROWS].astype(np.float32)
    return replace(model, store=replace(store, known=known))


def _cross_fitted(
    vectors: np.ndarray, ngrams: sparse.csr_matrix, rows: Labelled, store: PrototypeStore
) -> np.ndarray:
    """Return how near rows are to prototypes of the others. Only n-grams need no training."""
    numbers = np.unique(rows.splits)
    if len(numbers) < 2:
        return np.zeros((1, 1))
    found: list[np.ndarray] = []
    for number in numbers:
        if sum(map(len, found)) < _KNOWN_ROWS:
            fold, rest = np.flatnonzero(rows.splits == number), rows.splits != number
            others = Prototypes.of(vectors[rest], ngrams[rest], rows.strata[rest])
            found.append(_nearness(replace(store, prototypes=others), rows[fold[:_KNOWN_ROWS]]))
    return np.concatenate(found)[:, None]


def _nearness(store: PrototypeStore, rows: Labelled) -> np.ndarray:
    """Return the first novelty feature of each row, or of its best clause."""

    def of(corpus: Corpus) -> np.ndarray:
        parts = corpus.parts(novelty.WORDS_AT_ONCE)
        return np.concatenate([store.nearest_ngrams(part)[0] for _, part in parts])

    nearness = of(rows.corpus)
    if store.by_clause and (cut := clauses(replace(rows.corpus, source=None), MAX_WORDS)):
        np.maximum.at(nearness, cut[1], of(cut[0]))
    return nearness
