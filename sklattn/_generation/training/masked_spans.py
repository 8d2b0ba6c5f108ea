"""Pairs that are made from untitled texts, by masking a stretch of each."""

from dataclasses import replace

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._generation.task import read_titles
from sklattn._limits import MAX_PSEUDO_LABELS
from sklattn._model.fitted import tokenize
from sklattn._text.documents import Documents
from sklattn._training.unlabelled import with_unlabelled

#: At most this many texts are used for each true pair, which bounds the time.
_TEXTS_PER_PAIR = 10
_MASK = " ¤ "
#: A word in a greater share of the texts does not make a stretch worth restoring.
_COMMON_SHARE = 0.2


def _untitled_rows(data: Dataset, more: Documents, max_length: int) -> Documents:
    """Return those of `more` rows that are worth learning from: new ones, and not too many."""
    if more.kind == "ids":
        raise ValueError("The generator learns from X_unlabeled only if X is text, not token ids.")
    corpus, n_pairs = tokenize(data.documents, max_length, with_source=False), len(data.documents)
    both = with_unlabelled(data, corpus, more, max_length)[0].documents
    return both[n_pairs:][: min(_TEXTS_PER_PAIR * n_pairs, MAX_PSEUDO_LABELS)]


def with_masked_spans(data: Dataset, more: Documents, max_length: int, seed: int) -> Dataset:
    """Return `data`, followed by `more` rows with a stretch of each cut out as its title.

    The stretch is the one whose rare words recur most, as a title's do, so it can be copied.
    """
    if not len(untitled := _untitled_rows(data, more, max_length)):
        return data
    random, corpus = np.random.default_rng(seed), tokenize(untitled, max_length, with_source=False)
    is_rare = corpus.document_frequency() <= _COMMON_SHARE * len(corpus)
    lengths = random.choice([len(words) for words in data.targets.words()], len(corpus))
    rows, titles = [], []
    for row in np.flatnonzero(corpus.lengths >= 2 * lengths).tolist():
        codes = corpus.codes[corpus.offsets[row] : corpus.offsets[row + 1]]
        _, word, counts = np.unique(codes, return_inverse=True, return_counts=True)
        scores = np.convolve(is_rare[codes] & (counts[word] > 1), np.ones(lengths[row]), "valid")
        first = np.argmax(scores + random.random(len(scores)))
        spans = untitled.locate(row, max_length)[first : first + lengths[row]]
        column, start = spans[0][:2]
        end, cells = max(span[2] for span in spans if span[0] == column), untitled.cells[row].copy()
        titles.append(cells[column][start:end])
        cells[column] = cells[column][:start] + _MASK + cells[column][end:]
        rows.append(cells)
    analyzer = data.targets.tokenization.analyzer
    documents = replace(data.documents, cells=np.vstack([data.documents.cells, *rows]))
    return Dataset(documents, read_titles([*data.targets.joined(), *titles], documents, analyzer))
