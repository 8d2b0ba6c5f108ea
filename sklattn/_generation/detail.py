"""How specific a title is, and where that puts it among the training titles.

A title's *specificity* is the sum of the weights of the distinct words that it shares with its
source, plus a little for its length. A word's weight is its IDF among the training titles, or 0 if
it is common in them. This is part of the saved format.
"""

from dataclasses import dataclass

import numpy as np

from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.words import is_wordlike

#: A word in a greater share of the titles is their boilerplate, such as "method" or "for".
COMMON_SHARE = 0.05
#: What any word adds. Without it the decoder is not told the length, and its titles match the true
#: ones less. With more, a higher detail brings more boilerplate.
PER_WORD = 0.5
#: Words in up to this many titles weigh the same. Otherwise the weight of a source's word would
#: show, in training, whether that source's own title holds it.
_RARE = 4
#: The details from 0 to 1 span these quantiles of the training titles' specificity. Titles below
#: the first say nothing of their source, and those above the last are lists.
_QUANTILES = np.linspace(0.06, 0.94, 12)


@dataclass(frozen=True)
class DetailScale:
    """What the training titles say about detail."""

    n_titles: int
    #: For each id of the vocabulary, the number of titles that hold its word.
    frequencies: np.ndarray
    #: The specificity at details from 0 to 1, in even steps.
    levels: np.ndarray

    @classmethod
    def empty(cls) -> "DetailScale":
        return cls(0, np.zeros(0, np.int32), np.zeros(len(_QUANTILES)))

    @classmethod
    def learn(
        cls, sources: Corpus, titles: Corpus, ids: np.ndarray, earlier: "DetailScale | None"
    ) -> "DetailScale":
        """Add `titles`, whose codes have those `ids` and extend the codes of `sources`."""
        earlier = earlier or cls.empty()
        size = max(len(earlier.frequencies), ids.max() + 1)
        frequencies = np.bincount(ids, titles.document_frequency(), size).astype(np.int32)
        frequencies[: len(earlier.frequencies)] += earlier.frequencies
        frequencies[: UNKNOWN + 1] = 0
        scale = cls(earlier.n_titles + len(titles), frequencies, earlier.levels)
        found = specificity(sources, titles, scale.weights(titles.words, ids))
        own = np.quantile(found, _QUANTILES)
        # Titles of another field soon count for as much as all the earlier ones.
        shares = [min(earlier.n_titles, 1000), len(titles)]
        return cls(scale.n_titles, frequencies, np.average([earlier.levels, own], 0, shares))

    def weights(self, words: list[str], ids: np.ndarray) -> np.ndarray:
        """Return the weight of each of `words`, from 0 to 1."""
        frequencies = np.append(self.frequencies, 0).take(ids, mode="clip")
        idf = np.log1p(self.n_titles / np.maximum(frequencies, _RARE))
        is_term = frequencies <= max(1, COMMON_SHARE * self.n_titles)
        is_term &= [word.isalnum() or is_wordlike(word) for word in words]
        is_term[: UNKNOWN + 1] = False
        return np.where(is_term, idf / np.log1p(self.n_titles / _RARE), 0).astype(np.float32)

    def specificity_at(self, detail: np.ndarray) -> np.ndarray:
        """Return the specificity that each `detail` asks for. NaN asks for none."""
        return np.interp(detail, np.linspace(0, 1, len(self.levels)), self.levels)


def specificity(sources: Corpus, titles: Corpus, weights: np.ndarray) -> np.ndarray:
    """Return the specificity of each of `titles`, given a weight for each of their codes."""
    in_sources, in_titles = sources.counts().sign(), titles.counts().sign()
    in_sources.resize(in_titles.shape)
    return in_sources.multiply(in_titles) @ weights + PER_WORD * titles.lengths
