"""Training rows that at times lack a column, as new rows may."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sklattn._model.fitted import Fitted
from sklattn._nn.block import Inputs
from sklattn._nn.inputs import Encoded
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents

#: How often a row is shown without one of its columns: as often as whole, as either may come.
_SHARE = 0.5
#: The copies are tokenized and encoded like rows, so these bound the time and the memory.
_MOST_COPIES, _COPIES_PER_ROW = 100_000, 2


@dataclass(frozen=True)
class ColumnDropout:
    """The rows, followed by copies that each lack one column.

    The copies of row ``i`` are the rows from ``firsts[i]`` up to ``firsts[i + 1]``.
    """

    text: Encoded
    firsts: np.ndarray
    seed: int

    @classmethod
    def of(cls, documents: Documents, model: Fitted, text: Encoded, seed: int) -> Self | None:
        """Return copies of `documents`, which `text` holds, unless no row has two columns."""
        if documents.kind != "text" or documents.cells.shape[1] < 2:
            return None
        filled = np.frompyfunc(str.strip, 1, 1)(documents.cells) != ""
        rows, columns = np.nonzero(filled & (filled.sum(axis=1, keepdims=True) > 1))
        if not len(rows):
            return None
        most = min(_MOST_COPIES, _COPIES_PER_ROW * len(documents))
        kept = np.sort(np.random.default_rng(seed).permutation(len(rows))[:most])
        copies = documents[rows[kept]]
        copies.cells[np.arange(len(kept)), columns[kept]] = ""
        firsts = len(documents) + np.searchsorted(rows[kept], np.arange(len(documents) + 1))
        return cls(model.encode(followed_by(text.corpus, copies, model)), firsts, seed)

    def inputs(self, rows: np.ndarray, width: int, starts: np.ndarray | None) -> Inputs:
        """Return the inputs of a batch, whose rows alone decide what is dropped."""
        random = np.random.default_rng([self.seed, *rows])
        n_copies = self.firsts[rows + 1] - self.firsts[rows]
        copy = self.firsts[rows] + random.integers(np.maximum(n_copies, 1))
        hidden = (n_copies > 0) & (random.random(len(rows)) < _SHARE)
        shown = np.where(hidden, copy, rows)
        if starts is not None:  # a copy is shorter than its row
            starts = np.minimum(starts, np.maximum(self.text.corpus.lengths[shown] - width, 0))
        return self.text.inputs(shown, width, starts)


def followed_by(corpus: Corpus, more: Documents, model: Fitted) -> Corpus:
    """Return `corpus`, and then the words that `model` reads of `more` rows."""
    added, source = Corpus.of(more, model.spec.max_length, known=corpus.words), corpus.source
    codes = np.append(corpus.codes, added.codes)
    offsets = np.append(corpus.offsets, corpus.offsets[-1] + added.offsets[1:])
    source = source and replace(source, cells=np.vstack([source.cells, more.cells]))
    return Corpus(added.words, codes, offsets, source=source, are_characters=corpus.are_characters)
