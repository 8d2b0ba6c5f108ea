"""The words that tell clusters apart."""

import numpy as np
import pandas as pd

from sklattn._text.corpus import Corpus
from sklattn._text.words import fold, is_wordlike
from sklattn._text.written_words import usual_spelling, written_spans


def distinctive_words(
    clusters: np.ndarray, texts: list[str], n_words: int, stop_words: frozenset[str]
) -> pd.DataFrame:
    """Return ``cluster``, ``word`` and ``score`` for each cluster's best words."""
    written = Corpus.build([text[a:b] for a, b in written_spans(text)] for text in texts)
    codes, words = pd.factorize(np.array([fold(word) for word in written.words], dtype=object))
    corpus = Corpus(list(words), codes[written.codes], written.offsets)
    holds, everywhere = corpus.counts().sign(), corpus.document_frequency()
    eligible = np.array([is_wordlike(word) and word not in stop_words for word in corpus.words])
    records = []
    for cluster in np.unique(clusters).tolist():
        inside = clusters == cluster
        count = np.asarray(holds[inside].sum(axis=0))[0]
        p = count / inside.sum()
        q = (everywhere - count + 0.5) / ((~inside).sum() + 1)
        typical = (p > q) & (p > everywhere / len(clusters))
        scores = np.where(eligible & typical, (p - q) * np.log(np.maximum(p, q) / q), 0)
        if not scores.any():  # as for a single cluster; its words then go by their TF-IDF
            idf = np.log((len(clusters) + 1) / np.maximum(everywhere, 1))
            scores = np.where(eligible, p * idf, 0)
        own = written.codes[np.repeat(inside, written.lengths)]
        for code in np.argsort(-scores, kind="stable")[:n_words]:
            if scores[code]:
                spellings = (written.words[c] for c in own[codes[own] == code])
                records.append((cluster, usual_spelling(spellings), scores[code]))
    return pd.DataFrame(records, columns=["cluster", "word", "score"])
