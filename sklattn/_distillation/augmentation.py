"""What a teacher with an encoder gives beside its answers for X: its words, and further rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sklattn._distillation.lexicon import Lexicon, word_vectors
from sklattn._distillation.made_up import Substitutes, make_up
from sklattn._embeddings.encoder.loading import Encoder
from sklattn._limits import MAX_WORDS
from sklattn._model.fitted import tokenize
from sklattn._text.corpus import RESERVED
from sklattn._text.documents import Documents
from sklattn._text.inputs import as_array
from sklattn._text.words import is_wordlike
from sklattn._training.objective import MIN_ROWS_OF_A_WORD

#: The nearest words among which a word's substitute is drawn.
_SUBSTITUTES = 30
#: A word of this share of the rows is mostly grammar, so its chance is multiplied by that factor.
_FREQUENT, _FREQUENT_FACTOR = 0.05, 0.2


@dataclass(frozen=True)
class Augmentation:
    """An encoder's `lexicon`, and rows that were made up from the real ones at `sources`."""

    lexicon: Lexicon
    made_up: Documents
    sources: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder, real: Documents, strata: np.ndarray, seed: int) -> Self:
        """The rarer a row's number is among the `strata`, the more rows are made from it."""
        corpus = tokenize(real, MAX_WORDS, with_source=False).distinct()
        counts = pd.Series(corpus.document_frequency(), corpus.words, float)[len(RESERVED) :]
        counts = counts[np.array(list(map(is_wordlike, counts.index)), dtype=bool)]
        lexicon = Lexicon.of(encoder, list(counts.index[counts >= MIN_ROWS_OF_A_WORD]))
        nearest = lexicon.nearest(word_vectors(encoder, list(counts.index)), _SUBSTITUTES)
        factors = np.where(counts >= max(_FREQUENT * len(corpus), 10), _FREQUENT_FACTOR, 1)
        choices = ([lexicon.words[row] for row in rows] for rows in nearest)
        substitutes = dict(zip(counts.index, map(Substitutes, choices, factors), strict=True))
        cells, sources = make_up(real, strata, substitutes, seed)
        return cls(lexicon, replace(real[sources], cells=cells), sources)

    def after(self, real: Documents) -> Documents:
        """Return the `real` rows, and then the made-up ones."""
        both = real[np.append(np.arange(len(real)), self.sources)]
        return replace(both, cells=np.vstack([real.cells, self.made_up.cells]))

    def like(self, X: Any, rows: np.ndarray, side_places: Any) -> Any:
        """Return the made-up rows in the form of X, of which the real ones are those `rows`."""
        cells = as_array(X, "X")
        if cells.ndim == 1:
            return self.made_up.cells[:, 0]
        cells = cells[rows[self.sources]].astype(object)
        cells[:, np.setdiff1d(np.arange(cells.shape[1]), side_places)] = self.made_up.cells
        names = getattr(X, "columns", None)
        return cells if names is None else pd.DataFrame(cells, None, names, object)
